#include "crypto/digest.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>

namespace penstock {
namespace {

const unsigned char* GetBytePointer(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* GetMutableBytePointer(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

}  // namespace

std::string ComputeSha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(GetBytePointer(bytes), bytes.size(), GetMutableBytePointer(digest));
  return digest;
}

bool AreSecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(GetBytePointer(a), GetBytePointer(b), a.size()) == 0;
}

std::string EncodeBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(GetMutableBytePointer(text), GetBytePointer(bytes),
                  static_cast<int>(bytes.size()));
  return text;
}

std::string EncodeBase64Url(std::string_view bytes) {
  std::string text = EncodeBase64(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

std::optional<std::string> DecodeBase64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 3, '\0');
  const int size = EVP_DecodeBlock(GetMutableBytePointer(bytes), GetBytePointer(text),
                                   static_cast<int>(text.size()));
  // EVP_DecodeBlock decodes each padding character as a zero byte.
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  bytes.resize(size - padding);
  return bytes;
}

}  // namespace penstock

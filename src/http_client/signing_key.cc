#include "http_client/signing_key.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include "base/handle.h"
#include "crypto/digest.h"

namespace penstock::http_client {

Result<SigningKey> SigningKey::ParsePem(std::string_view pem, const std::string& passphrase) {
  const Handle<BIO, BIO_free> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  // Passing a passphrase, even an empty one, prevents OpenSSL from prompting on the terminal.
  EVP_PKEY* key =
      PEM_read_bio_PrivateKey(input.get(), nullptr, nullptr, const_cast<char*>(passphrase.c_str()));
  ERR_clear_error();
  SigningKey signing_key;
  signing_key.key_.reset(key, EVP_PKEY_free);
  if (!key || !EVP_PKEY_is_a(key, "RSA")) {
    return MakeError(
        code::kInvalidSettings,
        pem.contains("ENCRYPTED")
            ? "The private key is encrypted, and its passphrase is missing or incorrect."
            : "The private key is not an RSA key in PEM form.",
        {"Ask the connection's owner to enter the key again, with its BEGIN and END lines."});
  }
  return signing_key;
}

Result<std::string> SigningKey::SignJwt(const Json& claims) const {
  const std::string text = EncodeBase64Url(R"({"alg":"RS256","typ":"JWT"})") + "." +
                           EncodeBase64Url(SerializeJson(claims));
  size_t size = EVP_PKEY_get_size(key_.get());
  std::string signature(size, '\0');
  const Handle<EVP_MD_CTX, EVP_MD_CTX_free> digest_context(EVP_MD_CTX_new());
  if (EVP_DigestSignInit(digest_context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) != 1 ||
      EVP_DigestSign(digest_context.get(), reinterpret_cast<unsigned char*>(signature.data()),
                     &size, reinterpret_cast<const unsigned char*>(text.data()),
                     text.size()) != 1) {
    ERR_clear_error();
    return MakeError(code::kInvalidSettings, "The private key cannot create an RS256 signature.");
  }
  signature.resize(size);
  return text + "." + EncodeBase64Url(signature);
}

std::string SigningKey::GetPublicKeyDer() const {
  std::string der(i2d_PUBKEY(key_.get(), nullptr), '\0');
  auto* out = reinterpret_cast<unsigned char*>(der.data());
  i2d_PUBKEY(key_.get(), &out);
  return der;
}

}  // namespace penstock::http_client

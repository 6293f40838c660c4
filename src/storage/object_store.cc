#include "storage/object_store.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMaxMessageBytes = 600;

constexpr auto kAuthErrorCodes = std::to_array<std::string_view>(
    {"AuthenticationFailed", "AuthorizationFailure", "ExpiredToken", "InvalidAccessKeyId",
     "InvalidAuthenticationInfo", "InvalidToken", "InvalidTokenId", "SignatureDoesNotMatch"});

// These include the error codes for data that was corrupted in transit.
constexpr auto kTransientErrorCodes = std::to_array<std::string_view>(
    {"BadDigest", "ConditionalRequestConflict", "IncompleteBody", "InternalError", "Md5Mismatch",
     "RequestTimeout", "SlowDown", "XAmzContentSHA256Mismatch"});

std::string RedactQueryStrings(std::string_view message) {
  std::string text(message);
  for (size_t offset = text.find('?'); offset != std::string::npos;
       offset = text.find('?', offset + 1)) {
    const size_t length = text.find_first_of(" \n\"'", offset) - offset;
    if (text.substr(offset, length).contains('=')) text.replace(offset, length, "?...");
  }
  return text;
}

}  // namespace

std::unexpected<Error> MakeStoreError(int status, std::string_view store_code,
                                      std::string_view message) {
  std::string detail = RedactQueryStrings(TrimWhitespace(message.substr(0, message.find('\n'))));
  detail = EscapeControlCharacters(TruncateUtf8(detail, kMaxMessageBytes));
  if (!detail.empty() && !detail.ends_with('.')) detail += '.';
  const std::string text =
      status == 0 ? "The request to the store failed: " + detail
                  : Format("The store returned {}{}{}{}{}", status, store_code.empty() ? "" : " ",
                           store_code, detail.empty() ? "." : ": ", detail);
  if (status == 0 || status == 408 || status == 429 || (status >= 500 && status != 501) ||
      std::ranges::contains(kTransientErrorCodes, store_code)) {
    auto failure = MakeError(code::kUnreachable, text,
                             {"Check the connection's endpoint and the network, then try again."});
    failure.error().retryable = true;
    return failure;
  }
  if (status == 401 || std::ranges::contains(kAuthErrorCodes, store_code)) {
    return MakeError(code::kAuthFailed, text,
                     {"Ask the connection's owner to check its credential."});
  }
  if (status == 403) {
    return MakeError(
        code::kForbidden, text,
        {"The credential lacks this permission at the store. If it covers only one bucket "
         "or prefix, ask the connection's owner to set that bucket or prefix on the connection."});
  }
  if (status == 404) return MakeError(code::kFileNotFound, text);
  if (status == 412 || store_code == "BlobAlreadyExists")
    return MakeError(code::kAlreadyExists, text);
  return MakeError(code::kTransferFailed, text);
}

std::string ComputeMd5(std::string_view bytes) {
  std::string digest(16, '\0');
  EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
             EVP_md5(), nullptr);
  return digest;
}

}  // namespace penstock

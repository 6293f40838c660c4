#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"

struct evp_pkey_st;

namespace penstock::http_client {

// An RSA private key.
class SigningKey {
 public:
  static Result<SigningKey> ParsePem(std::string_view pem, const std::string& passphrase = "");

  // Returns a JSON Web Token with `claims`, signed with RS256.
  Result<std::string> SignJwt(const Json& claims) const;

  // Returns the DER-encoded SubjectPublicKeyInfo.
  std::string GetPublicKeyDer() const;

 private:
  SigningKey() = default;

  std::shared_ptr<evp_pkey_st> key_;
};

}  // namespace penstock::http_client

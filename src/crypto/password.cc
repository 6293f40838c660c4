#include "crypto/password.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>
#include <openssl/params.h>

#include <semaphore>

#include "base/format.h"
#include "base/handle.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

constexpr std::string_view kScheme = "argon2id-19";

struct Argon2Parameters {
  uint32_t memory_kib = 64 << 10;
  uint32_t iteration_count = 3;
  std::string salt = GenerateRandomBytes(16);
};

Result<std::string> DeriveHash(std::string password, Argon2Parameters argon2_parameters) {
  // Bounds the memory that concurrent sign-in attempts can allocate.
  static std::counting_semaphore<> concurrency_slots(2);
  concurrency_slots.acquire();
  const ScopeExit release_slot([] { concurrency_slots.release(); });

  const Handle<EVP_KDF, EVP_KDF_free> argon2(EVP_KDF_fetch(nullptr, "ARGON2ID", nullptr));
  const Handle<EVP_KDF_CTX, EVP_KDF_CTX_free> context(EVP_KDF_CTX_new(argon2.get()));
  const OSSL_PARAM parameters[] = {
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_PASSWORD, password.data(), password.size()),
      OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_SALT, argon2_parameters.salt.data(),
                                        argon2_parameters.salt.size()),
      OSSL_PARAM_construct_uint32(OSSL_KDF_PARAM_ARGON2_MEMCOST, &argon2_parameters.memory_kib),
      OSSL_PARAM_construct_uint32(OSSL_KDF_PARAM_ITER, &argon2_parameters.iteration_count),
      OSSL_PARAM_construct_end()};
  std::string key(32, '\0');
  if (!context || EVP_KDF_derive(context.get(), reinterpret_cast<unsigned char*>(key.data()),
                                 key.size(), parameters) != 1) {
    return MakeError(code::kInternal, "OpenSSL could not compute an Argon2 hash.");
  }
  return Format("{}:{}:{}:{}:{}", kScheme, argon2_parameters.memory_kib,
                argon2_parameters.iteration_count, EncodeHex(argon2_parameters.salt),
                EncodeHex(key));
}

}  // namespace

Result<std::string> HashPassword(std::string_view password) {
  return DeriveHash(std::string(password), {});
}

Result<bool> VerifyPassword(std::string_view password, std::string_view hash) {
  Argon2Parameters argon2_parameters;
  if (const auto parts = SplitString(hash, ':'); parts.size() == 5 && parts[0] == kScheme) {
    argon2_parameters.memory_kib =
        ParseNumber<uint32_t>(parts[1]).value_or(argon2_parameters.memory_kib);
    argon2_parameters.iteration_count =
        ParseNumber<uint32_t>(parts[2]).value_or(argon2_parameters.iteration_count);
    argon2_parameters.salt = DecodeHex(parts[3]).value_or(argon2_parameters.salt);
  }
  return AreSecretsEqual(TRY(DeriveHash(std::string(password), argon2_parameters)), hash);
}

}  // namespace penstock

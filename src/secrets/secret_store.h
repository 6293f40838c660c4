#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/context.h"
#include "base/data_directory.h"
#include "base/mutex.h"
#include "catalog/connections.h"

namespace penstock {

inline constexpr std::string_view kKeyringStore = "keyring";
inline constexpr std::string_view kFileStore = "file";
inline constexpr std::string_view kVariableStore = "env";

inline constexpr size_t kMaxSecretBytes = 64 << 10;

// Reads, writes and caches all secrets. Thread-safe, but construct it before any thread starts.
class SecretStore {
 public:
  SecretStore(DataDirectory home, Catalog& catalog);

  // Stores `secret` under a new reference, so that the current one stays valid until the catalog is
  // updated. An empty `store` selects the keyring, or the file store if the keyring is unavailable.
  Result<CredentialSource> AddSecret(std::string_view store, const std::string& label,
                                     const std::string& secret);
  Result<> ReplaceSecret(const CredentialSource& source, const std::string& label,
                         const std::string& secret);
  Result<> RemoveSecret(const CredentialSource& source);
  // Deletes the secrets that an earlier broker stored and no connection uses.
  Result<> RemoveUnusedSecrets();

  // Fails with `credential_missing` and the reason if the secret cannot be read.
  Result<std::string> GetSecret(const CredentialSource& source);
  // Makes the next `GetSecret` for `source` read from the store.
  void InvalidateCache(const CredentialSource& source);

  // The broker outlives the shell that started it, so each CLI command updates these values.
  void SetVariable(const std::string& name, std::string value);
  void SetBusAddress(const std::string& address);

  // Fails with `keyring_unavailable` if the keyring does not respond.
  static Result<> CheckKeyring();

 private:
  struct CacheEntry {
    Result<std::string> secret;
    Clock::time_point expiry_time = Clock::time_point::max();
  };

  void CacheSecret(const CredentialSource& source, CacheEntry entry) EXCLUDES(mutex_);
  std::optional<Result<std::string>> FindCached(const CredentialSource& source);
  Result<std::string> ReadSecret(const CredentialSource& source) const;
  fs::path GetSecretPath(const CredentialSource& source) const;
  fs::path GetBusAddressPath() const { return home_.root / "keyring-bus"; }

  const DataDirectory home_;
  Catalog& catalog_;
  const int64_t start_millis_ = GetUnixMillis();
  // Held from a keyring call until `cache_` has its result, so that `cache_` is updated in the same
  // order as the keyring.
  Mutex keyring_mutex_ ACQUIRED_BEFORE(mutex_);
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, CacheEntry> cache_
      GUARDED_BY(mutex_);  // By store and reference.
  std::string bus_address_ GUARDED_BY(mutex_);
};

}  // namespace penstock

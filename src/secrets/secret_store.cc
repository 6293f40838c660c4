#include "secrets/secret_store.h"

#include "base/format.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/stored_secrets.h"
#include "secrets/keyring.h"

namespace penstock {
namespace {

// The suffix identifies the version of the file format.
constexpr std::string_view kFileSuffix = ".v1";
// A lookup in a locked keyring fails slowly, and `list` does one for each connection.
constexpr auto kNegativeCacheTtl = std::chrono::seconds(3);

}  // namespace

SecretStore::SecretStore(DataDirectory home, Catalog& catalog)
    : home_(std::move(home)), catalog_(catalog) {
  // Cron sets no bus address, so default to the last saved address, or else to systemd's path.
  bus_address_ =
      ReadFile(GetBusAddressPath()).value_or(Format("unix:path=/run/user/{}/bus", getuid()));
  const auto environment_address = GetEnvironmentVariable("DBUS_SESSION_BUS_ADDRESS");
  keyring::SetBusAddress(bus_address_);
  if (environment_address) SetBusAddress(*environment_address);
}

fs::path SecretStore::GetSecretPath(const CredentialSource& source) const {
  return home_.GetSecretDirectory() / (source.reference + std::string(kFileSuffix));
}

Result<CredentialSource> SecretStore::AddSecret(std::string_view store, const std::string& label,
                                                const std::string& secret) {
  CredentialSource source{std::string(store.empty() ? kKeyringStore : store),
                          GenerateRandomHex(16)};
  TRY(AddStoredSecret(catalog_, source));
  const auto store_result = ReplaceSecret(source, label, secret);
  if (store_result) return source;
  TRY(DeleteStoredSecret(catalog_, source));
  if (store.empty() && store_result.error().code == keyring::kUnavailable) {
    return AddSecret(kFileStore, label, secret);
  }
  return std::unexpected(store_result.error());
}

Result<> SecretStore::ReplaceSecret(const CredentialSource& source, const std::string& label,
                                    const std::string& secret) {
  if (source.store == kFileStore) {
    TRY(CreatePrivateDirectory(home_.GetSecretDirectory()));
    return WritePrivateFile(GetSecretPath(source), secret);
  }
  if (source.store == kKeyringStore) {
    const MutexLock keyring_lock(keyring_mutex_);
    TRY(keyring::StoreSecret(source.reference, label, secret));
    CacheSecret(source, {secret});
  } else {
    CacheSecret(source, {secret});
  }
  return {};
}

Result<> SecretStore::RemoveSecret(const CredentialSource& source) {
  if (source.store == kVariableStore || source.reference.empty()) return {};
  if (source.store == kKeyringStore) {
    const MutexLock keyring_lock(keyring_mutex_);
    InvalidateCache(source);
    TRY(keyring::RemoveSecret(source.reference));
  } else {
    // Matches by prefix, because an interrupted write leaves a temporary file with a longer name.
    std::error_code error;
    for (const auto& file : fs::directory_iterator(home_.GetSecretDirectory(), error)) {
      if (!file.path().filename().native().starts_with(source.reference)) continue;
      if (unlink(file.path().c_str()) != 0)
        return MakeErrnoError("Cannot delete a file of the secret store");
    }
  }
  return DeleteStoredSecret(catalog_, source);
}

Result<> SecretStore::RemoveUnusedSecrets() {
  Result<> outcome;
  for (const CredentialSource& source : TRY(ListUnusedSecrets(catalog_, start_millis_))) {
    if (auto remove_result = RemoveSecret(source); !remove_result)
      outcome = std::move(remove_result);
  }
  return outcome;
}

Result<std::string> SecretStore::ReadSecret(const CredentialSource& source) const {
  if (source.reference.empty())
    return MakeError(code::kCredentialMissing, "it has not been entered");
  if (source.store == kVariableStore) {
    if (auto value = GetEnvironmentVariable(source.reference)) return std::move(*value);
    return MakeError(code::kCredentialMissing,
                     Format("the variable {} is not set", source.reference));
  }
  if (source.store == kFileStore) {
    if (auto secret = ReadFile(GetSecretPath(source), kMaxSecretBytes)) return secret;
    return MakeError(code::kCredentialMissing, "its file cannot be read");
  }
  auto lookup_result = keyring::FindSecret(source.reference);
  if (lookup_result && *lookup_result) return std::move(**lookup_result);
  return MakeError(code::kCredentialMissing, lookup_result
                                                 ? "the OS keyring is locked or does not contain it"
                                                 : "the OS keyring does not respond");
}

void SecretStore::CacheSecret(const CredentialSource& source, CacheEntry entry) {
  const MutexLock lock(mutex_);
  cache_[{source.store, source.reference}] = std::move(entry);
}

std::optional<Result<std::string>> SecretStore::FindCached(const CredentialSource& source) {
  const MutexLock lock(mutex_);
  const auto it = cache_.find({source.store, source.reference});
  if (it == cache_.end() || Clock::now() >= it->second.expiry_time) return std::nullopt;
  return it->second.secret;
}

Result<std::string> SecretStore::GetSecret(const CredentialSource& source) {
  if (auto cached_secret = FindCached(source)) return *std::move(cached_secret);
  // A file is not cached: reading it is fast, and deleting it then takes effect immediately.
  if (source.store != kKeyringStore) return ReadSecret(source);
  const MutexLock keyring_lock(keyring_mutex_);
  if (auto cached_secret = FindCached(source)) return *std::move(cached_secret);
  auto secret = ReadSecret(source);
  CacheSecret(source,
              {secret, secret ? Clock::time_point::max() : Clock::now() + kNegativeCacheTtl});
  return secret;
}

void SecretStore::InvalidateCache(const CredentialSource& source) {
  if (source.store == kVariableStore) return;  // The cache holds the only copy.
  const MutexLock lock(mutex_);
  cache_.erase({source.store, source.reference});
}

void SecretStore::SetVariable(const std::string& name, std::string value) {
  CacheSecret({std::string(kVariableStore), name}, {std::move(value)});
}

void SecretStore::SetBusAddress(const std::string& address) {
  const MutexLock lock(mutex_);
  if (address == bus_address_) return;
  bus_address_ = address;
  keyring::SetBusAddress(address);
  std::erase_if(cache_, [](const auto& entry) { return !entry.second.secret; });
  if (const auto save_result = WritePrivateFile(GetBusAddressPath(), address); !save_result)
    LogMessage(save_result.error().message);
}

Result<> SecretStore::CheckKeyring() {
  TRY(keyring::FindSecret("probe"));
  return {};
}

}  // namespace penstock

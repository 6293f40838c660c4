#include "access/credentials.h"

#include "base/format.h"
#include "catalog/workspaces.h"
#include "secrets/secret_store.h"

namespace penstock {

Result<StringMap> ResolveSecrets(SecretStore& store, const Connection& connection,
                                 const ConnectorSpec& spec) {
  StringMap secrets;
  bool is_first_secret = true;
  for (const Setting& setting : spec.settings) {
    if (setting.kind != SettingKind::kSecret) continue;
    const bool is_primary_secret = std::exchange(is_first_secret, false);
    const auto credential = connection.credentials.find(setting.name);
    if (credential == connection.credentials.end() && !setting.required) continue;
    const CredentialSource source =
        credential == connection.credentials.end() ? CredentialSource() : credential->second;
    auto secret = store.GetSecret(source);
    if (!secret) {
      const std::string next_action =
          source.store == kVariableStore
              ? Format("Ask the user to set {} and run `penstock status` in that shell.",
                       source.reference)
              : Format(
                    "Ask the user to enter it in the console, or with `penstock connections "
                    "edit {} {}--secret-stdin`.",
                    connection.name,
                    is_primary_secret ? "" : "--secret-name " + setting.name + " ");
      return MakeError(code::kCredentialMissing,
                       Format("Connection {} has no {}: {}.", connection.name, setting.name,
                              secret.error().message),
                       {next_action});
    }
    secrets[setting.name] = std::move(*secret);
  }
  return secrets;
}

Result<ConnectionConfig> ResolveConnectionConfig(Catalog& catalog, SecretStore& store,
                                                 const Connection& connection,
                                                 const ConnectorSpec& spec) {
  ConnectionConfig config{.name = connection.name, .settings = connection.settings};
  config.secrets = TRY(ResolveSecrets(store, connection, spec));
  for (const Setting& setting : spec.settings) {
    if (!setting.default_value.empty())
      config.settings.emplace(setting.name, setting.default_value);
  }
  for (const auto& [name, source] : connection.credentials) {
    config.secret_locations[name] = Format("{} {}", source.store, source.reference);
  }
  config.save_secret = [&store, label = "Penstock: " + connection.name,
                        sources = connection.credentials](std::string_view name,
                                                          std::string_view value) -> Result<> {
    const auto source = sources.find(name);
    if (source == sources.end()) {
      return MakeError(code::kInternal,
                       Format("The connection has no secret `{}` to replace.", name));
    }
    return store.ReplaceSecret(source->second, label, std::string(value));
  };
  config.find_enclosing_workspace = [&catalog](const std::string& host_path) {
    const auto workspace = FindEnclosingWorkspace(catalog, host_path);
    return workspace && *workspace ? (*workspace)->path.string() : std::string();
  };
  return config;
}

void InvalidateCachedSecrets(SecretStore& store, const Connection& connection) {
  for (const auto& [name, source] : connection.credentials) store.InvalidateCache(source);
}

}  // namespace penstock

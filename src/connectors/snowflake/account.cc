#include "connectors/snowflake/account.h"

#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "http_client/settings.h"

namespace penstock::connectors::snowflake {
namespace {

// Snowflake accepts a lifetime of at most one hour. A long lifetime tolerates a slow local clock.
constexpr int64_t kJwtLifetimeSeconds = 3540;

std::string GetAccountUrl(const ConnectionConfig& config) {
  // A certificate host name cannot contain an underscore, so Snowflake also accepts hyphens.
  return http_client::GetSettingOrDefault(
      config, "api_url",
      Format("https://{}.snowflakecomputing.com",
             ReplaceAll(ToLower(config.GetSetting("account")), "_", "-")));
}

// Snowflake's drivers also retry status 408, from the account and from the result chunk storage.
bool IsTransient(const http_client::Response& response) {
  return http_client::IsTransientStatus(response) || response.status == 408;
}

// Returns the object name in the setting `key` as a SQL identifier, which the login request needs.
std::string FormatIdentifier(const ConnectionConfig& config, std::string_view key) {
  const std::string name = GetObjectName(config, key);
  const bool is_plain =
      IsAlphanumeric(name, "_$") && name == ToUpper(name) && name.find_first_of("0123456789$") != 0;
  return is_plain ? name : QuoteByDoubling(name, '"');
}

}  // namespace

std::vector<Setting> BuildSettings() {
  return {
      {.name = "account",
       .label = "Account",
       .help = "The account identifier, such as myorg-myaccount or xy12345.eu-west-1.",
       .required = true},
      {.name = "user", .label = "User", .help = "The user's login name.", .required = true},
      {.name = "credential",
       .label = "Private key or access token",
       .help = "The user's RSA private key as PEM, or a programmatic access token.",
       .kind = SettingKind::kSecret,
       .required = true,
       .multiline = true},
      {.name = "private_key_passphrase",
       .label = "Key passphrase",
       .help = "The passphrase of an encrypted private key.",
       .kind = SettingKind::kSecret},
      {.name = "role",
       .label = "Role",
       .help = "Preferably read-only. Defaults to the user's default role."},
      {.name = "warehouse",
       .label = "Warehouse",
       .help = "Defaults to the user's default warehouse."},
      {.name = "database",
       .label = "Database",
       .help = "The default database for unqualified names."},
      {.name = "schema", .label = "Schema", .help = "The default schema for unqualified names."},
      http_client::MakeEndpointSetting("api_url", "Account URL", "")};
}

Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context) {
  const ConnectionConfig config{.settings = settings};
  const std::string account = ToLower(config.GetSetting("account"));
  if (!IsAlphanumeric(account, "-_.") || account.contains("snowflakecomputing")) {
    return MakeError(code::kInvalidSettings, "account must be an account identifier, not a URL.",
                     {"Use the part before .snowflakecomputing.com, such as myorg-myaccount."});
  }
  return http_client::ValidateEndpoints(settings, context);
}

Result<Account> ReadAccount(const ConnectionConfig& config) {
  const std::string& identifier = config.GetSetting("account");
  Account account{.service = {.name = std::string(kServiceName),
                              .base_url = GetAccountUrl(config),
                              .is_transient = IsTransient},
                  .name = ToUpper(identifier.substr(0, identifier.find('.'))),
                  .user = config.GetSetting("user")};
  for (const auto& [parameter, key] : {std::pair("roleName", "role"),
                                       {"warehouse", "warehouse"},
                                       {"databaseName", "database"},
                                       {"schemaName", "schema"}}) {
    if (config.GetSetting(key).empty()) continue;
    account.login_parameters.emplace_back(parameter, FormatIdentifier(config, key));
  }
  const std::string& secret = config.GetSecret("credential");
  if (secret.contains("-----BEGIN")) {
    account.private_key =
        TRY(http_client::SigningKey::ParsePem(secret, config.GetSecret("private_key_passphrase")));
  } else {
    account.access_token = TrimWhitespace(secret);
  }
  return account;
}

Result<std::string> CreateLoginToken(const Account& account) {
  if (!account.private_key) return account.access_token;
  const std::string subject = account.name + "." + ToUpper(account.user);
  const std::string fingerprint =
      EncodeBase64(ComputeSha256(account.private_key->GetPublicKeyDer()));
  const int64_t now = GetUnixMillis() / 1000;
  return account.private_key->SignJwt({{"iss", subject + ".SHA256:" + fingerprint},
                                       {"sub", subject},
                                       {"iat", now},
                                       {"exp", now + kJwtLifetimeSeconds}});
}

std::string GetObjectName(const ConnectionConfig& config, std::string_view key) {
  const std::string& name = config.GetSetting(key);
  if (name.size() < 2 || !name.starts_with('"') || !name.ends_with('"')) return ToUpper(name);
  return ReplaceAll(std::string_view(name).substr(1, name.size() - 2), "\"\"", "\"");
}

}  // namespace penstock::connectors::snowflake

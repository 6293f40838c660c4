#include "http_client/settings.h"

#include "base/format.h"
#include "http_client/url.h"

namespace penstock::http_client {

Setting MakeEndpointSetting(std::string name, std::string label, std::string_view default_url) {
  return {.name = std::move(name),
          .label = std::move(label),
          .help = "Change it only for a private endpoint, another cloud or an emulator.",
          .default_value = std::string(default_url),
          .group = "Advanced"};
}

Result<> ValidateEndpoint(const StringMap& settings, const std::string& name) {
  const auto url = settings.find(name);
  if (url == settings.end() || url->second.empty()) return {};
  if (ParseSecureOrigin(url->second) && url->second.find_first_of("?#") == std::string::npos)
    return {};
  return MakeError(
      code::kInvalidSettings, Format("{} is not a valid endpoint URL.", name),
      {"Write it as https://host[:port][/path], with no user, password or query. Plain "
       "http is allowed on loopback only."});
}

Result<std::vector<std::string>> ValidateEndpoints(StringMap& settings,
                                                   const Context& /*context*/) {
  for (const auto& [name, url] : settings) {
    if (name.ends_with("_url")) TRY(ValidateEndpoint(settings, name));
  }
  return {};
}

std::vector<Setting> MakeOAuthSettings(std::string_view application) {
  return {{.name = "client_id",
           .label = "Client id",
           .help = Format("The client id of your own {}.", application)},
          {.name = "client_secret",
           .label = "Client secret",
           .help = Format("The client secret of the same {}.", application),
           .kind = SettingKind::kSecret},
          {.name = "refresh_token",
           .label = "Refresh token",
           .help = "Stored when you sign in through the console. There is no need to enter it.",
           .kind = SettingKind::kSecret,
           .group = "Advanced"}};
}

Setting MakeAuthSetting(std::string unattended_method) {
  return {
      .name = "auth",
      .label = "Sign-in",
      .help = Format("Sign in as a user in the browser, or unattended with {}.", unattended_method),
      .kind = SettingKind::kChoice,
      .default_value = "browser",
      .choices = {"browser", std::move(unattended_method)}};
}

Setting MakeAccessSetting() {
  return {.name = "access",
          .label = "Access to ask for",
          .help =
              "The scope that a browser sign-in requests. Uploads need read_write, and the write "
              "grant.",
          .kind = SettingKind::kChoice,
          .default_value = "read",
          .choices = {"read", "read_write"}};
}

Result<> CheckWriteAccess(const ConnectionConfig& config) {
  if (config.GetSetting("auth") != "browser" || config.GetSetting("access") == "read_write")
    return {};
  return MakeError(
      code::kForbidden,
      "This connection was authorized with a read-only scope: `access` is not read_write.",
      {"Ask the connection's owner to set access=read_write, and to reconnect it."});
}

Setting MakeServiceAccountKeySetting(std::string help, bool required) {
  return {.name = "service_account_key",
          .label = "Service account key",
          .help = std::move(help),
          .kind = SettingKind::kSecret,
          .required = required,
          .multiline = true};
}

std::string GetSettingOrDefault(const ConnectionConfig& config, std::string_view key,
                                std::string fallback) {
  if (config.GetSetting(key).empty()) return fallback;
  return config.GetSetting(key);
}

}  // namespace penstock::http_client

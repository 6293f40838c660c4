#include "connector_api/network.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

using net::TlsMode;

constexpr int kDefaultSshPort = 22;
constexpr int kDefaultConnectTimeoutSeconds = 10;

Setting MakeGroupedSetting(const char* group, const char* name, const char* label, const char* help,
                           SettingKind kind = SettingKind::kText, std::string default_value = "") {
  return {.name = name,
          .label = label,
          .help = help,
          .kind = kind,
          .default_value = std::move(default_value),
          .group = group};
}

std::vector<Setting> BuildTlsSettings() {
  Setting mode = MakeGroupedSetting(
      "TLS", "tls", "TLS mode",
      "Defaults to verify-full, or to prefer for loopback and SSH tunnels.", SettingKind::kChoice);
  mode.choices = net::GetTlsModeNames();
  return {mode,
          MakeGroupedSetting("TLS", "tls_ca_file", "CA file",
                             "A PEM file of trusted CA certificates. Defaults to the system's.",
                             SettingKind::kHostFile),
          MakeGroupedSetting("TLS", "tls_cert_file", "Client certificate",
                             "A PEM certificate, for a server that requires one.",
                             SettingKind::kHostFile),
          MakeGroupedSetting("TLS", "tls_key_file", "Client key",
                             "The PEM key of the client certificate.", SettingKind::kHostFile)};
}

std::vector<Setting> BuildSshSettings() {
  const char* group = "SSH tunnel";
  Setting key = MakeGroupedSetting(group, "ssh_private_key", "SSH private key",
                                   "The text of an OpenSSH or PEM key.", SettingKind::kSecret);
  key.multiline = true;
  return {MakeGroupedSetting(
              group, "ssh_host", "SSH host",
              "The SSH server to tunnel through. It resolves and connects to host and port."),
          MakeGroupedSetting(group, "ssh_port", "SSH port", "The SSH server's port.",
                             SettingKind::kInteger, std::to_string(kDefaultSshPort)),
          MakeGroupedSetting(group, "ssh_user", "SSH user", "The account on the SSH server."),
          MakeGroupedSetting(group, "ssh_host_key", "SSH host key",
                             "The server's fingerprint or public key. If empty, it is pinned when "
                             "the connection is saved."),
          key,
          MakeGroupedSetting(group, "ssh_key_passphrase", "SSH key passphrase",
                             "The passphrase of an encrypted private key.", SettingKind::kSecret),
          MakeGroupedSetting(group, "ssh_password", "SSH password",
                             "Used instead of a private key.", SettingKind::kSecret)};
}

int64_t GetIntegerOrDefault(const ConnectionConfig& config, std::string_view key,
                            int64_t fallback) {
  return config.GetSetting(key).empty() ? fallback : config.GetInteger(key);
}

Result<TlsMode> GetTlsMode(const ConnectionConfig& config) {
  const std::string& mode_name = config.GetSetting("tls");
  if (mode_name.empty()) {
    const bool is_private_route =
        !config.GetSetting("ssh_host").empty() || net::IsLoopback(config.GetSetting("host"));
    return is_private_route ? TlsMode::kPrefer : TlsMode::kVerifyFull;
  }
  if (const auto mode = net::ParseTlsMode(mode_name)) return *mode;
  return MakeError(code::kInvalidSettings,
                   Format("`tls` is \"{}\", which is not a TLS mode.", mode_name),
                   {"Set tls to one of: " + JoinStrings(net::GetTlsModeNames(), ", ")});
}

Result<> ValidateNetworkSettings(const ConnectionConfig& config) {
  for (const auto& [key, max_value] :
       {std::pair{"port", 65535}, {"ssh_port", 65535}, {"connect_timeout", 600}}) {
    if (const int64_t value = GetIntegerOrDefault(config, key, 1); value < 1 || value > max_value) {
      return MakeError(code::kInvalidSettings,
                       Format("{} must be from 1 to {}, but is {}.", key, max_value, value));
    }
  }
  for (const char* key : {"host", "ssh_host"}) {
    if (config.GetSetting(key).find_first_of("/@,;= []") != std::string::npos) {
      return MakeError(
          code::kInvalidSettings,
          Format("{} must be one host name or address, without a scheme, user or port.", key),
          {"Set the user and the port in their own settings, or pass a URL with --url."});
    }
  }
  for (const auto& [dependent_key, required_key] : {std::pair{"ssh_host", "ssh_user"},
                                                    {"ssh_user", "ssh_host"},
                                                    {"tls_cert_file", "tls_key_file"},
                                                    {"tls_key_file", "tls_cert_file"}}) {
    if (!config.GetSetting(dependent_key).empty() && config.GetSetting(required_key).empty()) {
      return MakeError(code::kInvalidSettings,
                       Format("{} is set, so {} is required.", dependent_key, required_key),
                       {Format("Set {}, or clear {}.", required_key, dependent_key)});
    }
  }
  return {};
}

}  // namespace

std::vector<Setting> BuildNetworkSettings(int default_port,
                                          std::vector<Setting> connector_settings) {
  std::vector<Setting> settings = {
      {.name = "host", .label = "Host", .help = "The server's name or address.", .required = true},
      MakeGroupedSetting("", "port", "Port", "The server's port.", SettingKind::kInteger,
                         std::to_string(default_port))};
  std::ranges::move(connector_settings, std::back_inserter(settings));
  std::ranges::move(BuildTlsSettings(), std::back_inserter(settings));
  std::ranges::move(BuildSshSettings(), std::back_inserter(settings));
  settings.push_back(MakeGroupedSetting("Limits", "connect_timeout", "Connect timeout",
                                        "The timeout for connecting and logging in, in seconds.",
                                        SettingKind::kInteger,
                                        std::to_string(kDefaultConnectTimeoutSeconds)));
  return settings;
}

Result<std::vector<std::string>> PrepareNetworkSettings(StringMap& settings,
                                                        const Context& context) {
  const ConnectionConfig config{.settings = settings};
  TRY(ValidateNetworkSettings(config));
  const TlsMode mode = TRY(GetTlsMode(config));
  std::vector<std::string> warnings;
  if (const std::string& host = config.GetSetting("ssh_host"); !host.empty()) {
    warnings = TRY(PinHostKey(settings, "ssh_host_key", host,
                              GetIntegerOrDefault(config, "ssh_port", kDefaultSshPort),
                              WithConnectTimeout(config, context)));
  }
  if (mode < TlsMode::kVerifyCa && !config.GetSetting("tls_ca_file").empty()) {
    warnings.push_back(Format("tls is {}, which does not use tls_ca_file. Set tls to verify-full.",
                              net::GetTlsModeNames()[std::to_underlying(mode)]));
  }
  return warnings;
}

Result<std::vector<std::string>> PinHostKey(StringMap& settings, const std::string& key,
                                            const std::string& host, int port,
                                            const Context& context) {
  if (const auto existing_pin = settings.find(key);
      existing_pin != settings.end() && !existing_pin->second.empty()) {
    if (net::IsHostKeyPin(existing_pin->second)) return {};
    return MakeError(
        code::kInvalidSettings, Format("{} is neither a SHA256 fingerprint nor a public key.", key),
        {"Use the output of `ssh-keygen -l`, or leave it empty to pin the server's key."});
  }
  auto pin = net::FetchHostKey(host, port, context);
  if (!pin) {
    pin.error().message = "The SSH host key could not be fetched. " + pin.error().message;
    pin.error().next_actions.push_back(Format("Or set {} to the server's fingerprint.", key));
    return std::unexpected(std::move(pin).error());
  }
  settings[key] = *pin;
  return std::vector{
      Format("Pinned the SSH host key of {}: {}. Verify this fingerprint on the server.",
             net::FormatHostPort(host, port), *pin)};
}

Context WithConnectTimeout(const ConnectionConfig& config, const Context& context) {
  return context.WithTimeout(std::chrono::seconds(
      GetIntegerOrDefault(config, "connect_timeout", kDefaultConnectTimeoutSeconds)));
}

Result<Route> Route::Resolve(const ConnectionConfig& config, const Context& context) {
  const std::string& host = config.GetSetting("host");
  const std::string& ca_file = config.GetSetting("tls_ca_file");
  Route route{.port = static_cast<int>(config.GetInteger("port")),
              .tls = {.mode = TRY(GetTlsMode(config)),
                      .host = host,
                      .ca_file = ca_file.empty() ? net::GetSystemCaFile() : ca_file,
                      .certificate_file = config.GetSetting("tls_cert_file"),
                      .key_file = config.GetSetting("tls_key_file")}};
  if (config.GetSetting("ssh_host").empty()) {
    route.addresses = TRY(net::ResolveHost(host, context));
    return route;
  }
  const net::SshConfig login{
      .host = config.GetSetting("ssh_host"),
      .port = static_cast<int>(GetIntegerOrDefault(config, "ssh_port", kDefaultSshPort)),
      .user = config.GetSetting("ssh_user"),
      .host_key = config.GetSetting("ssh_host_key"),
      .private_key = config.GetSecret("ssh_private_key"),
      .passphrase = config.GetSecret("ssh_key_passphrase"),
      .password = config.GetSecret("ssh_password")};
  route.tunnel = TRY(net::Tunnel::Open(login, host, route.port, context));
  route.addresses = {net::Tunnel::kAddress};
  route.port = route.tunnel->port();
  return route;
}

std::string Route::DescribeTransport(bool is_encrypted) const {
  return Format("{}{}", is_encrypted ? " over TLS" : "", tunnel ? " through an SSH tunnel" : "");
}

}  // namespace penstock

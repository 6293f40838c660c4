#include "server/http/server_config.h"

#include "base/format.h"
#include "base/text.h"
#include "net/tcp.h"

namespace penstock {
namespace {

constexpr std::string_view kHttps = "https://";

struct Authority {
  std::string host;  // An IPv6 address has no brackets.
  int port = -1;
};

std::optional<Authority> ParseAuthority(std::string_view text) {
  Authority authority;
  if (const size_t colon = text.rfind(':'); colon != text.npos && !text.ends_with(']')) {
    const auto port = ParseNumber<uint16_t>(text.substr(colon + 1));
    if (!port) return std::nullopt;
    authority.port = *port;
    text = text.substr(0, colon);
  }
  const bool is_bracketed = text.starts_with('[') && text.ends_with(']');
  authority.host = ToLower(is_bracketed ? text.substr(1, text.size() - 2) : text);
  const bool is_valid = IsAlphanumeric(authority.host, is_bracketed ? ".-_:" : ".-_");
  return is_valid ? std::optional(authority) : std::nullopt;
}

std::string FormatOrigin(bool uses_tls, const Authority& authority) {
  const bool is_default_port = authority.port < 0 || authority.port == (uses_tls ? 443 : 80);
  return (uses_tls ? "https://" : "http://") +
         (authority.host.contains(':') ? "[" + authority.host + "]" : authority.host) +
         (is_default_port ? "" : Format(":{}", authority.port));
}

Result<std::string> ParsePublicOrigin(std::string_view url) {
  if (url.ends_with('/')) url.remove_suffix(1);
  const auto authority =
      url.starts_with(kHttps) ? ParseAuthority(url.substr(kHttps.size())) : std::nullopt;
  if (!authority || authority->host.empty()) {
    return MakeError(code::kUsage,
                     "--public-url must be an HTTPS URL with no path, such as "
                     "https://data.example.com.");
  }
  return FormatOrigin(true, *authority);
}

}  // namespace

Result<ServerConfig> ServerConfig::ParseOptions(const Json& options) {
  ServerConfig config{.certificate_path = GetString(options, "tls_certificate"),
                      .key_path = GetString(options, "tls_key"),
                      .is_behind_proxy = GetBool(options, "behind_tls_proxy")};
  const std::string listen_address = GetString(options, "listen");
  const auto authority =
      ParseAuthority(ParseNumber(listen_address) ? ":" + listen_address : listen_address);
  if (!authority) {
    return MakeError(
        code::kUsage,
        Format("--listen is \"{}\"; expected HOST:PORT, such as 127.0.0.1:7433 or [::]:8443.",
               listen_address));
  }
  if (!authority->host.empty()) config.host = authority->host;
  config.port = authority->port;
  if (const std::string url = GetString(options, "public_url"); !url.empty()) {
    config.public_origin = TRY(ParsePublicOrigin(url));
  }

  if (config.certificate_path.empty() != config.key_path.empty()) {
    return MakeError(code::kUsage, "--tls-certificate and --tls-key must be specified together.");
  }
  const bool is_encrypted = config.is_behind_proxy || !config.certificate_path.empty();
  if (!is_encrypted && (!net::IsLoopback(config.host) || !config.public_origin.empty())) {
    return MakeError(
        code::kUsage,
        "Serving beyond loopback needs TLS: passwords and data would cross the network "
        "unencrypted.",
        {"Add --tls-certificate FILE --tls-key FILE.",
         "If a proxy provides TLS, add --behind-tls-proxy --public-url https://NAME."});
  }
  const bool is_wildcard_address = config.host == "0.0.0.0" || config.host == "::";
  if (config.public_origin.empty() && (config.is_behind_proxy || is_wildcard_address)) {
    return MakeError(
        code::kUsage,
        "--public-url is required with --behind-tls-proxy or a wildcard --listen address.",
        {"Add --public-url https://NAME[:PORT]. Other host names are rejected."});
  }
  return config;
}

std::string ServerConfig::GetOrigin() const {
  return public_origin.empty() ? FormatOrigin(!certificate_path.empty(), {host, port})
                               : public_origin;
}

bool ServerConfig::IsAllowedHost(std::string_view host_header) const {
  // The port is not compared: a tunnel or a proxy may change it.
  const auto authority = ParseAuthority(host_header);
  if (!authority) return false;
  if (net::IsLoopback(authority->host)) return true;
  if (public_origin.empty()) return authority->host == host;
  return authority->host == ParseAuthority(public_origin.substr(kHttps.size()))->host;
}

bool ServerConfig::IsAllowedOrigin(std::string_view origin, std::string_view host_header) const {
  if (!public_origin.empty() && origin == public_origin) return true;
  const auto authority = ParseAuthority(host_header);
  return authority && !is_behind_proxy &&
         origin == FormatOrigin(!certificate_path.empty(), *authority);
}

}  // namespace penstock

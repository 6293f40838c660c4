#pragma once

#include <string>
#include <string_view>

#include "base/files.h"
#include "base/json.h"

namespace penstock {

// The address that the web server listens on, and the host names that it accepts.
struct ServerConfig {
  // Parses the options of `penstock serve`: `listen`, `tls_certificate`, `tls_key`,
  // `behind_tls_proxy` and `public_url`. Rejects a configuration with unencrypted network traffic.
  static Result<ServerConfig> ParseOptions(const Json& options);

  std::string host = "127.0.0.1";
  int port = -1;  // -1 selects the port saved in the data directory, and 0 any free port.
  fs::path certificate_path;
  fs::path key_path;
  bool is_behind_proxy = false;
  std::string public_origin;  // "https://data.example.com", or empty.

  // Returns the origin for links to this server. `port` must be the bound port.
  std::string GetOrigin() const;

  // Returns whether `host_header` names this server. Any other name may be a DNS rebinding attempt.
  bool IsAllowedHost(std::string_view host_header) const;
  // Returns whether `origin` is the origin of this server's own pages.
  bool IsAllowedOrigin(std::string_view origin, std::string_view host_header) const;
};

}  // namespace penstock

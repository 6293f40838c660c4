#pragma once

#include <memory>
#include <string>
#include <vector>

#include "connector_api/spec.h"
#include "net/connect_step.h"
#include "net/tcp.h"
#include "net/tls.h"
#include "net/tunnel.h"

// The settings and the connection route that all networked database connectors share.
namespace penstock {

// Returns `host` and `port`, then `connector_settings` (such as the database, user and password),
// then the TLS settings, the SSH tunnel settings and `connect_timeout`.
std::vector<Setting> BuildNetworkSettings(int default_port,
                                          std::vector<Setting> connector_settings);

// The `ConnectorSpec::prepare` function of a connector that uses `BuildNetworkSettings`.
Result<std::vector<std::string>> PrepareNetworkSettings(StringMap& settings,
                                                        const Context& context);

// Fetches the SSH host key of `host` and stores its fingerprint in `settings[key]`, unless that
// setting already has a valid value. Returns warnings for the user.
Result<std::vector<std::string>> PinHostKey(StringMap& settings, const std::string& key,
                                            const std::string& host, int port,
                                            const Context& context);

// Returns `context` limited by `connect_timeout`, for resolving the route, connecting and login.
Context WithConnectTimeout(const ConnectionConfig& config, const Context& context);

// The resolved addresses of one server. A session must close its connections before it destroys
// its route.
struct Route {
  // Resolves the `host` setting, or opens the SSH tunnel if `ssh_host` is set.
  static Result<Route> Resolve(const ConnectionConfig& config, const Context& context);

  // Opens a TCP socket for a client library that accepts one. After a library has failed to connect
  // by itself, the result shows whether the port is unreachable.
  Result<net::TcpConnection> Connect(const Context& context) const {
    return net::ConnectToAnyAddress(addresses, port, context);
  }

  // Returns a suffix for the connection test message, such as " over TLS through an SSH tunnel".
  // Returns an empty string for a direct, unencrypted connection.
  std::string DescribeTransport(bool is_encrypted) const;

  std::vector<std::string> addresses;  // IP addresses, or the tunnel's local address.
  int port = 0;
  net::TlsOptions tls;  // The default mode and CA file are already applied.
  std::shared_ptr<net::Tunnel> tunnel;
};

}  // namespace penstock

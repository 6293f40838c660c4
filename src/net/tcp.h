#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/handle.h"

// These functions report an expired deadline as a failure of the current `ConnectStep`.
namespace penstock::net {

// Returns true if `host` is "localhost", in 127.0.0.0/8, or ::1. It performs no DNS lookup.
bool IsLoopback(const std::string& host);

// Returns "host:port", with an IPv6 address in brackets.
std::string FormatHostPort(std::string_view host, int port);

// Returns the numeric addresses of `host`, at least one.
Result<std::vector<std::string>> ResolveHost(const std::string& host, const Context& context);

struct TcpConnection {
  Fd socket;  // Non-blocking, with the options of `ConfigureSocket`.
  std::string address;
};

// Returns the first connection that succeeds. An unresponsive address delays the next by 250 ms.
Result<TcpConnection> ConnectToAnyAddress(std::span<const std::string> addresses, int port,
                                          const Context& context);

// Calls `ResolveHost`, then `ConnectToAnyAddress`.
Result<Fd> ConnectTcp(const std::string& host, int port, const Context& context);

// Sets TCP_NODELAY, and enables keepalive probes that detect a dead peer within two minutes.
void ConfigureSocket(int socket);

// Returns true if `socket` is open and has neither unread data nor a pending EOF.
bool IsSocketIdle(int socket);

}  // namespace penstock::net

#pragma once

#include <optional>
#include <string>

#include "net/tls.h"

struct st_mysql;  // NOLINT(readability-identifier-naming)

namespace penstock::connectors::mysql {

// The socket of one client library handle. The library's own sockets block and cannot use a
// `Route`. This socket uses the route, and every wait on it is bounded by `context`.
struct Transport {
  // Replaces the library's socket plugin with this transport. Call it before any library function.
  static void Install();

  Transport(Fd socket, net::TlsOptions options)
      : stream(std::move(socket)), tls(std::move(options)) {}

  // Reads the server's handshake packet into `read_ahead`, and returns true if it advertises TLS.
  Result<bool> CheckTlsSupport();

  // Makes `handle` connect through this transport and verify certificates with `net::VerifyPeer`.
  void Attach(st_mysql* handle);

  net::Stream stream;
  net::TlsOptions tls;
  Context context;
  std::string read_ahead;
  // The first I/O or TLS error. The library reports every such error as a lost connection.
  std::optional<Error> failure;
};

}  // namespace penstock::connectors::mysql

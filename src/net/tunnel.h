#pragma once

#include <memory>
#include <string>
#include <thread>

#include "net/ssh.h"

namespace penstock::net {

// Forwards a loopback TCP port through SSH to a host and port that the SSH server can reach.
//
// It uses TCP because the database clients do not support TLS over a Unix socket. It accepts only
// connections from this process, and closes those of other users or sandboxes immediately. Any
// number of connections may be open, so a cancel request can be sent while a query runs.
class Tunnel {
 public:
  static constexpr const char* kAddress = "127.0.0.1";

  // Fails unless the SSH server can connect to `host`:`port`. Every error has the step `kTunnel`.
  static Result<std::unique_ptr<Tunnel>> Open(const SshConfig& config, const std::string& host,
                                              int port, const Context& context);
  ~Tunnel();

  int port() const { return port_; }

 private:
  class Relay;
  Tunnel();

  int port_ = 0;
  Fd reservation_;
  std::jthread thread_;
};

}  // namespace penstock::net

#pragma once

#include <map>
#include <memory>

#include "access/principal.h"
#include "base/data_directory.h"
#include "base/mutex.h"

namespace penstock {

class SocketServer;

// Manages the sockets that sandboxes connect to. A shell started by a token or an admin gets a
// socket labelled with that identity, under which its calls are audited and revoked. Thread-safe.
class SandboxSockets {
 public:
  SandboxSockets(DataDirectory home, SocketServer& server)
      : home_(std::move(home)), server_(server) {}

  // Returns the socket directory for a sandbox of `caller`. The socket listens until the returned
  // pointer is released.
  Result<std::shared_ptr<const fs::path>> OpenSocket(const Principal& caller);

 private:
  void ReleaseSocket(const std::string& label);

  const DataDirectory home_;
  SocketServer& server_;
  Mutex mutex_;
  std::map<std::string, size_t> sandbox_counts_ GUARDED_BY(mutex_);  // Keyed by socket label.
};

// Returns the principal of a sandbox socket. `label` is a workspace id, or a label that
// `SandboxSockets::OpenSocket` generated.
Result<Principal> IdentifySandbox(Catalog& catalog, std::string_view label);

}  // namespace penstock

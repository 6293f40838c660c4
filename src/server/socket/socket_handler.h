#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "dispatch/broker_interfaces.h"
#include "dispatch/dispatcher.h"
#include "ipc/channel.h"

namespace penstock {

class SecretStore;

// Implements the protocol of ipc/request.h on the operator socket and the workspace sockets.
class SocketHandler {
 public:
  // Takes over `channel` after the stream request has been acknowledged. `context` is cancelled
  // when the client disconnects or the broker stops.
  using StreamHandler =
      std::function<void(Channel& channel, const Principal& caller, const Context& context)>;

  SocketHandler(const Dispatcher& dispatcher, Catalog& catalog, SecretStore& secrets,
                const BrokerProcess& process, StreamHandler mcp_handler)
      : dispatcher_(dispatcher),
        catalog_(catalog),
        secrets_(secrets),
        process_(process),
        mcp_handler_(std::move(mcp_handler)) {}

  // `workspace_id` is the socket's label: empty for the operator socket, and otherwise the `label`
  // of `IdentifySandbox`.
  void ServeClient(Channel& channel, const std::string& workspace_id, const Context& context);

  // Returns whether a newer Penstock version has requested that this broker stop.
  bool is_replaced() const { return is_replaced_; }
  size_t running_call_count() const { return running_call_count_; }

 private:
  Result<Principal> IdentifyCaller(const Json& request, const std::string& workspace_id);
  Result<Workspace> FindAgentWorkspace(const Json& agent);
  Result<> ImportEnvironmentVariables(const Json& request);

  const Dispatcher& dispatcher_;
  Catalog& catalog_;
  SecretStore& secrets_;
  const BrokerProcess& process_;
  StreamHandler mcp_handler_;
  std::atomic<bool> is_replaced_ = false;
  std::atomic<size_t> running_call_count_ = 0;
};

}  // namespace penstock

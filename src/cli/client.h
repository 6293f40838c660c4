#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/codec.h"
#include "api/operation.h"
#include "base/json.h"
#include "cli/command.h"
#include "ipc/channel.h"

namespace penstock {

// Sends the requests of ipc/request.h to the broker, and starts the broker if it is not running.
class Client {
 public:
  // With `Program::kConnection`, requests run as the agent of the current directory's workspace.
  explicit Client(Program program) : program_(program) {}

  // Sends later requests as the agent of `workspace`, a name or a path. If `workspace` is empty,
  // the broker uses $PENSTOCK_WORKSPACE, then the nearest ancestor workspace, then the only
  // workspace.
  void SetAgentWorkspace(std::string workspace) { agent_workspace_ = std::move(workspace); }

  // Returns the serialized envelope, for success or failure. Shows progress if stderr is a
  // terminal.
  Result<std::string> CallOperationRaw(std::string_view operation, const Json& arguments);
  // Returns the parsed envelope on success, and the envelope's error on failure.
  Result<Json> CallOperation(std::string_view operation, const Json& arguments = Json::object());

  template <class Request, class Response>
  Result<Response> CallOperation(const api::Operation<Request, Response>& operation,
                                 const Request& request) {
    return api::Decode<Response>(TRY(CallOperation(operation.spec.name, api::Encode(request))),
                                 api::DecodeMode::kResponse);
  }

  // Switches the socket to the stream transport `transport`. Returns once the broker accepts it.
  Result<Channel> OpenStream(std::string_view transport);

  static bool IsBrokerRunning();
  static bool IsInSandbox();

 private:
  struct Reply {
    Channel channel;
    std::string envelope;
  };

  Result<Reply> SendRequest(Json request);

  Program program_;
  std::optional<std::string> agent_workspace_;
};

}  // namespace penstock

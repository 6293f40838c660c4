#include "server/socket/socket_handler.h"

#include <sys/stat.h>

#include <cstring>

#include "base/format.h"
#include "ipc/envelope.h"
#include "ipc/progress_relay.h"
#include "ipc/request.h"
#include "secrets/secret_store.h"
#include "server/socket/sandbox_sockets.h"

namespace penstock {
namespace {

constexpr auto kRequestReadTimeout = std::chrono::seconds(60);
constexpr auto kReplyWriteTimeout = std::chrono::seconds(30);
constexpr auto kProgressInterval = std::chrono::milliseconds(200);

// Returns whether the client's version is newer, or an upgrade has replaced this executable.
bool IsBrokerOutdated(const Json& request) {
  struct stat executable_status{};
  return strverscmp(GetString(request, "version").c_str(), std::string(GetVersion()).c_str()) > 0 ||
         (stat("/proc/self/exe", &executable_status) == 0 && executable_status.st_nlink == 0);
}

// Uses its own context instead of the call's, so that a cancelled call can still send its error.
void SendMessage(Channel& channel, const Json& message) {
  std::ignore = channel.Send(SerializeJson(message), Context().WithTimeout(kReplyWriteTimeout));
}

void SendProgress(Channel& channel, const Progress& progress) {
  SendMessage(channel, {{"event", kProgressEvent},
                        {"done", progress.completed_count},
                        {"total", progress.total_count},
                        {"unit", progress.unit}});
}

}  // namespace

Result<Workspace> SocketHandler::FindAgentWorkspace(const Json& agent) {
  const std::string name_or_path = GetString(agent, "workspace");
  if (auto named_workspace = TRY(FindWorkspace(catalog_, name_or_path)))
    return std::move(*named_workspace);
  std::error_code ignored_error;
  const fs::path directory =
      fs::weakly_canonical(fs::path(GetString(agent, "folder")) / name_or_path, ignored_error);
  if (name_or_path.empty() || fs::is_directory(directory, ignored_error)) {
    if (auto enclosing_workspace = TRY(FindEnclosingWorkspace(catalog_, directory)))
      return std::move(*enclosing_workspace);
  }
  // An MCP host starts its servers in an arbitrary working directory.
  auto workspaces = TRY(ListWorkspaces(catalog_));
  if (name_or_path.empty() && workspaces.size() == 1 && GetBool(agent, "or_the_only"))
    return std::move(workspaces.front());
  return MakeError(
      code::kUnknownWorkspace,
      name_or_path.empty()
          ? Format("The directory {} is not in a workspace.", directory.string())
          : Format("\"{}\" is neither the name nor the directory of a workspace.", name_or_path),
      {"Change to a workspace's directory, or set PENSTOCK_WORKSPACE to its name.",
       "`penstock workspaces list` lists the workspaces, and `penstock init DIR` creates one."});
}

Result<> SocketHandler::ImportEnvironmentVariables(const Json& request) {
  const Json& environment = GetMember(request, "environment");
  if (!environment.is_object()) return {};
  auto names = TRY(ListCredentialReferences(catalog_, kVariableStore));
  for (const Json& change : GetMember(GetMember(request, "arguments"), "secrets")) {
    names.push_back(GetString(change, "variable"));
  }
  // A variable that is unset in the client's environment keeps its previous value.
  for (const std::string& name : names) {
    if (std::string value = GetString(environment, name); !value.empty()) {
      secrets_.SetVariable(name, std::move(value));
    }
  }
  if (const std::string bus_address = GetString(environment, "DBUS_SESSION_BUS_ADDRESS");
      !bus_address.empty()) {
    secrets_.SetBusAddress(bus_address);
  }
  return {};
}

Result<Principal> SocketHandler::IdentifyCaller(const Json& request,
                                                const std::string& workspace_id) {
  if (GetInteger(request, "protocol") != kProtocolVersion) {
    return MakeError(
        "version_mismatch",
        Format("The running broker, version {}, does not support this client's protocol version.",
               GetVersion()),
        {"Use the `penstock` and `connection` programs of the broker's version."});
  }
  // A sandbox's identity comes from the socket's label alone, never from the request.
  if (!workspace_id.empty()) return IdentifySandbox(catalog_, workspace_id);
  TRY(ImportEnvironmentVariables(request));
  if (const Json& agent = GetMember(request, "agent"); agent.is_object()) {
    return IdentifyAgent(catalog_, TRY(FindAgentWorkspace(agent)).id, "cli", false);
  }
  const auto local_user = TRY(FindUser(catalog_, process_.local_user));
  return Principal{.transport = "cli", .user = local_user.value_or(User())};
}

void SocketHandler::ServeClient(Channel& channel, const std::string& workspace_id,
                                const Context& context) {
  auto line = channel.Receive(context.WithTimeout(kRequestReadTimeout));
  if (!line && line.error().code == code::kTimeout) {
    line = MakeError(code::kLimitExceeded,
                     Format("No complete request arrived within the timeout of {} s.",
                            kRequestReadTimeout.count()));
  }
  if (!line && line.error().code == code::kLimitExceeded) {
    return SendMessage(channel, BuildEnvelope("request", std::unexpected(line.error())));
  }
  if (!line || !*line) return;
  const auto request = ParseJson(**line, LongNumberMode::kKeepRaw);
  if (!request) return SendMessage(channel, BuildEnvelope("request", request));

  const std::string operation = GetString(*request, "operation");
  const api::OperationInfo* declaration = api::FindOperation(operation);
  const bool client_starts_broker =
      declaration == nullptr || declaration->spec.replaces_outdated_broker;
  if (workspace_id.empty() && client_starts_broker && IsBrokerOutdated(*request)) {
    is_replaced_ = true;
    process_.request_stop();
    return SendMessage(channel, {{"event", kReplacedEvent}});
  }
  const std::string stream = GetString(*request, "stream");
  const auto caller = IdentifyCaller(*request, workspace_id);
  if (!caller)
    return SendMessage(channel, BuildEnvelope(operation + stream, std::unexpected(caller.error())));
  if (stream == "mcp" && workspace_id.empty()) {
    SendMessage(channel, BuildEnvelope(stream, Json::object()));
    return mcp_handler_(channel, *caller, context);
  }

  ++running_call_count_;
  const ScopeExit end_call([&] { --running_call_count_; });
  const auto execute_operation = [&] {
    ProgressRelay relay(std::bind_front(SendProgress, std::ref(channel)), kProgressInterval);
    Context call_context = context;
    if (GetBool(*request, "progress")) {
      call_context.on_progress = [&](const Progress& progress) { relay.ReportProgress(progress); };
    }
    return dispatcher_.ExecuteOperation(*caller, operation, GetMember(*request, "arguments"),
                                        call_context);
  };
  SendMessage(channel, execute_operation());
}

}  // namespace penstock

#include "api/shell/shell.h"

#include "access/active_call.h"
#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"
#include "sandbox/shell_pool.h"
#include "services/shell/open_shells.h"
#include "services/shell/output_capture.h"
#include "workspace/paths.h"

namespace penstock::handlers {
namespace {

Result<> ValidateCommand(const std::string& command) {
  constexpr size_t kMaxCommandBytes = 120 << 10;  // Linux limits one argument to 128 KiB.
  if (command.contains('\0'))
    return MakeError(code::kInvalidInput, "`command` contains a NUL byte.");
  if (command.size() <= kMaxCommandBytes) return {};
  return MakeError(code::kLimitExceeded,
                   Format("`command` is {} bytes; the limit is {}.", command.size(),
                          FormatByteSize(kMaxCommandBytes)),
                   {"Write it to a file with write_file, and run that."});
}

}  // namespace

Result<api::ShellResponse> HandleShell(RequestContext& call, const api::ShellRequest& request,
                                       ShellPool& shells, const WorkspaceSockets& sockets) {
  TRY(CheckCanStartShell(call.caller));
  TRY(ValidateCommand(request.command));
  TRY(call.active_call->AuthorizeSandbox());
  const auto socket_directory = TRY(sockets.open_sandbox_socket(call.caller));
  call.audit.statement = request.command;
  TRY(call.active_call->BeginAudit(call.audit));

  const Workspace& workspace = call.workspace();
  const auto start_time = Clock::now();
  OutputCapture stdout_capture(workspace, "stdout");
  OutputCapture stderr_capture(workspace, "stderr");
  const Result<int> status = shells.RunCommand(
      MakeShellOptions(workspace.path, TRY(OpenStateDirectory(workspace)).root(), *socket_directory,
                       workspace.network),
      request.command,
      [&](int stream, std::string_view bytes) {
        return (stream == STDOUT_FILENO ? stdout_capture : stderr_capture).Append(bytes);
      },
      call.context.WithTimeout(request.timeout));

  CapturedOutput stdout_output = TRY(stdout_capture.Finish());
  CapturedOutput stderr_output = TRY(stderr_capture.Finish());
  api::ShellResponse response{.exit_code = status ? std::optional(*status) : std::nullopt,
                              .stdout_text = std::move(stdout_output.text),
                              .stdout_truncated = !stdout_output.spill_path.empty(),
                              .stdout_path = stdout_output.spill_path,
                              .stderr_text = std::move(stderr_output.text),
                              .stderr_truncated = !stderr_output.spill_path.empty(),
                              .stderr_path = stderr_output.spill_path,
                              .execution_time = GetElapsedSeconds(start_time)};
  Result<> outcome = CheckExitStatus(status);
  if (outcome) return response;
  Error& error = outcome.error();
  if (error.code == code::kTimeout) {
    response.timed_out = true;
    error.next_actions = {
        Format("Raise `timeout`, to {} seconds at most. Background processes end with the command; "
               "longer work can be a crontab job.",
               api::kMaxShellTimeoutSeconds)};
  }
  error.details = api::Serialize(std::move(response));
  return std::unexpected(std::move(error));
}

}  // namespace penstock::handlers

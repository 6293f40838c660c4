#include "sandbox/shell.h"

#include <termios.h>

#include <csignal>

#include "api/shell/shell.h"
#include "api/shell/shell_check.h"
#include "api/shell/shell_open.h"
#include "base/data_directory.h"
#include "cli/client.h"
#include "cli/options.h"
#include "cli/render.h"
#include "ipc/request.h"

namespace penstock::commands::shell {
namespace {

constexpr auto kCheckInterval = std::chrono::milliseconds(500);

// Checks with the broker that the shell of `shell_info` is still authorized. Unlike `Client`, it
// does not start a stopped broker, which cannot revoke anything. It also sends no environment,
// which would overwrite newer values of the variables that hold secrets.
Result<> CheckAuthorization(const api::ShellOpenResponse& shell_info) {
  auto socket = ConnectToUnixSocket(TRY(DataDirectory::Locate()).GetOperatorSocketPath());
  if (!socket) return {};
  Channel channel(*std::move(socket));
  std::ignore = channel.Send(SerializeJson(
      {{"protocol", kProtocolVersion},
       {"operation", api::kShellCheck.spec.name},
       {"arguments", api::Encode(api::ShellCheckRequest{shell_info.owner_id, shell_info.network})},
       {"agent", {{"workspace", shell_info.workspace_id}}}}));
  const auto reply =
      channel.Receive(Context().WithTimeout(std::chrono::seconds(10))).value_or(std::nullopt);
  const Json envelope = ParseJson(reply.value_or("")).value_or(Json());
  const std::string error = GetString(envelope, "error");
  if (error == code::kUnknownWorkspace) return MakeError(error, "Its workspace was removed.");
  if (error != code::kForbidden) return {};
  return MakeError(error, GetString(envelope, "message"));
}

// Returns the sandbox's exit status, or kills the sandbox when its authorization is revoked.
Result<int> WaitForSandbox(Process sandbox, const api::ShellOpenResponse& shell_info) {
  termios terminal_mode{};
  const bool has_terminal = tcgetattr(STDIN_FILENO, &terminal_mode) == 0;
  while (true) {
    const Result<int> status = sandbox.Wait(Context().WithTimeout(kCheckInterval));
    if (status || status.error().code != code::kTimeout) return status;
    const Result<> authorization = CheckAuthorization(shell_info);
    if (authorization) continue;
    sandbox.SendSignal(SIGKILL);
    TRY(sandbox.Wait());
    if (has_terminal) tcsetattr(STDIN_FILENO, TCSANOW, &terminal_mode);
    return MakeError(code::kCancelled, "The shell was ended. " + authorization.error().message);
  }
}

Result<int> RunShell(Invocation& invocation) {
  const Json& arguments = invocation.arguments;
  Client& client = invocation.client;
  client.SetAgentWorkspace(GetString(arguments, "workspace"));
  if (invocation.is_json_output) {
    return PrintEnvelope(
        TRY(ParseJson(TRY(client.CallOperationRaw(api::kShell.spec.name, arguments)))), true);
  }
  if (arguments.contains("timeout")) return MakeError(code::kUsage, "--timeout requires --json.");

  const std::string command = GetString(arguments, "command");
  const api::ShellOpenResponse shell_info = TRY(client.CallOperation(api::kShellOpen, {command}));
  SandboxOptions options = MakeShellOptions(shell_info.path, shell_info.state_directory,
                                            shell_info.socket_directory, shell_info.network);
  options.descriptors = {{0, 0}, {1, 1}, {2, 2}};
  options.command = {"/bin/bash"};
  if (arguments.contains("command")) {
    options.command.insert(options.command.end(), {"-c", command});
  } else {
    options.is_interactive = isatty(STDIN_FILENO) == 1;
  }
  if (isatty(STDOUT_FILENO) == 1)
    options.environment["TERM"] = GetEnvironmentVariable("TERM").value_or("dumb");
  const int status = TRY(WaitForSandbox(TRY(StartSandbox(options)), shell_info));
  // Bubblewrap exits with status 1 when it cannot start the sandbox.
  if (status == 1) TRY(CheckSandbox());
  return status;
}

}  // namespace

std::vector<Command> Declare() {
  return {
      {.program = Program::kPenstock,
       .name = "shell",
       .summary = "Open bash in a workspace's sandbox, with the agent's environment.",
       .description =
           "With --json, it runs the command as workspace_shell does, and prints that envelope.",
       .options = {MakeWorkspaceOption(),
                   {.name = "-c,--command",
                    .help = "Run COMMAND and exit.",
                    .value_name = "COMMAND"},
                   {.name = "--timeout",
                    .help = "The timeout in seconds; requires --json. Default: 30.",
                    .kind = OptionKind::kNumber,
                    .value_name = "SECONDS"}},
       .examples = {"penstock shell", "penstock shell -c 'connection list'"},
       .run = RunShell}};
}

}  // namespace penstock::commands::shell

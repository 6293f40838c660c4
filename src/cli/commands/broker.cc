#include "api/broker/status.h"
#include "api/broker/stop.h"
#include "base/data_directory.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/render.h"
#include "ipc/broker_lock.h"
#include "ipc/envelope.h"

namespace penstock::commands::broker {
namespace {

Result<int> RunServe(Invocation& invocation) {
  invocation.arguments["json"] = invocation.is_json_output;
  const fs::path program = GetDaemonPath();
  execl(program.c_str(), program.c_str(), "broker", SerializeJson(invocation.arguments).c_str(),
        nullptr);
  return MakeErrnoError("Cannot start " + program.string());
}

Result<int> RunStop(Invocation& invocation) {
  const DataDirectory home = TRY(DataDirectory::Locate());
  bool was_running = false;
  fs::file_time_type stopped_socket_time;  // The broker listens briefly after it responds.
  // A broker holds its lock until it exits, and may be recreating its socket when the loop starts.
  while (TRY(BrokerLock::IsHeld(home))) {
    if (Client::IsBrokerRunning()) {
      std::error_code error;
      const auto socket_time = fs::last_write_time(home.GetOperatorSocketPath(), error);
      if (!was_running) {
        stopped_socket_time = socket_time;
        TRY(invocation.client.CallOperation(api::kStop, {}));
        was_running = true;
      } else if (!error && socket_time != stopped_socket_time) {
        break;  // A new broker owns the socket, so the old one has exited.
      }
    }
    TRY(Sleep(std::chrono::milliseconds(5), {}));
  }
  const Json fields = {
      {"message", was_running ? "Stopped the broker." : "The broker is not running."},
      {"was_running", was_running}};
  return PrintEnvelope(BuildEnvelope("stop", fields), invocation.is_json_output);
}

std::string RenderStatus(const api::StatusResponse& response) {
  return FormatDetails(api::Encode(response),
                       {"version", "pid", "home", "log", "uptime_seconds", "workspaces",
                        "connections", "busy_sessions", "idle_sessions", "queued_calls"});
}

}  // namespace

std::vector<Command> Declare() {
  Command stop = DeriveCommand(api::kStop);
  stop.run = RunStop;
  return {
      {.program = Program::kPenstock,
       .name = "serve",
       .summary = "Run the broker in the foreground.",
       .description = "Every command starts the broker in the background on demand. Use this "
                      "command under a service manager, or to serve the console and MCP to a team.",
       .options = {{.name = "--listen",
                    .help = "HOST:PORT. Default: loopback, on the port saved in the Penstock home.",
                    .value_name = "ADDR"},
                   {.name = "--tls-certificate",
                    .help = "The certificate chain, as PEM.",
                    .kind = OptionKind::kHostPath,
                    .value_name = "FILE"},
                   {.name = "--tls-key",
                    .help = "The certificate's private key, as PEM.",
                    .kind = OptionKind::kHostPath,
                    .value_name = "FILE"},
                   {.name = "--behind-tls-proxy",
                    .help = "Declare that a reverse proxy terminates TLS.",
                    .kind = OptionKind::kFlag},
                   {.name = "--public-url",
                    .help = "The URL that users open. Other host names are rejected.",
                    .value_name = "URL"}},
       .examples = {"penstock serve",
                    "penstock serve --behind-tls-proxy --public-url https://data.example.com"},
       .run = RunServe},
      DeriveCommand(api::kStatus, RenderStatus),
      stop,
  };
}

}  // namespace penstock::commands::broker

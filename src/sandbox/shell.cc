#include "sandbox/shell.h"

#include <csignal>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

using std::chrono::seconds;

// Reads a process's stdout and stderr until both reach EOF.
class OutputPump {
 public:
  OutputPump(const Pipe& stdout_pipe, const Pipe& stderr_pipe, const OutputSink& sink)
      : pipes_{{.fd = stdout_pipe.read.get(), .events = POLLIN},
               {.fd = stderr_pipe.read.get(), .events = POLLIN}},
        sink_(sink) {}

  Result<> Run(const Context& context) {
    const auto start_time = Clock::now();
    while (pipes_[0].fd >= 0 || pipes_[1].fd >= 0) {
      if (WaitUntilReady(pipes_, context.WithTimeout(seconds(1)))) {
        TRY(ReadPipe(pipes_[0], STDOUT_FILENO));
        TRY(ReadPipe(pipes_[1], STDERR_FILENO));
      }
      TRY(context.CheckActive());
      context.ReportProgress(
          {.completed_count = static_cast<uint64_t>(GetElapsedSeconds(start_time)),
           .unit = "seconds"});
    }
    return {};
  }

  bool has_bwrap_error() const { return has_bwrap_error_; }

 private:
  Result<> ReadPipe(pollfd& pipe, int stream) {
    if (pipe.revents == 0) return {};
    char chunk[65536];
    const ssize_t byte_count = TEMP_FAILURE_RETRY(read(pipe.fd, chunk, sizeof chunk));
    if (byte_count <= 0) {
      pipe.fd = -1;
      return {};
    }
    const std::string_view bytes(chunk, byte_count);
    if (total_bytes_ == 0) has_bwrap_error_ = bytes.starts_with("bwrap: ");
    total_bytes_ += byte_count;
    if (total_bytes_ > kMaxShellOutputBytes) {
      return MakeError(
          code::kLimitExceeded,
          Format("The command was stopped, because its output exceeded the limit of {}.",
                 FormatByteSize(kMaxShellOutputBytes)),
          {"Redirect the output to a file in the workspace."});
    }
    return sink_(stream, bytes);
  }

  pollfd pipes_[2];
  const OutputSink& sink_;
  uint64_t total_bytes_ = 0;
  bool has_bwrap_error_ = false;
};

}  // namespace

SandboxOptions MakeShellOptions(const fs::path& workspace, const fs::path& state_directory,
                                const fs::path& socket_directory, bool has_network) {
  const fs::path commands_directory = GetInstallDirectory() / "libexec/penstock/commands";
  SandboxOptions options{
      .workspace = workspace,
      .state_directory = state_directory,
      .mounts = {{commands_directory, "/usr/local/bin"},
                 {socket_directory, kSandboxSocketDirectory}},
      .environment = {{"USER", "agent"}, {"LOGNAME", "agent"}, {"SHELL", "/bin/bash"}},
      .has_network = has_network,
      .memory_bytes = kShellMemoryBytes,
      .max_processes = kMaxShellProcesses};
  std::error_code ignored_error;
  const fs::path host_crontab = fs::canonical("/usr/bin/crontab", ignored_error);
  if (host_crontab.filename() == "crontab") {
    options.mounts.push_back({commands_directory / "connection", host_crontab});
  }
  return options;
}

Result<PipedSandbox> PipedSandbox::Prepare(SandboxOptions options) {
  PipedSandbox sandbox;
  sandbox.stdout_pipe_ = TRY(CreatePipe());
  sandbox.stderr_pipe_ = TRY(CreatePipe());
  options.descriptors[STDOUT_FILENO] = sandbox.stdout_pipe_.write.get();
  options.descriptors[STDERR_FILENO] = sandbox.stderr_pipe_.write.get();
  sandbox.command_ = TRY(SandboxCommand::Build(options));
  return sandbox;
}

Result<> PipedSandbox::Start() {
  process_.emplace(TRY(command_.Start()));
  stdout_pipe_.write = Fd();
  stderr_pipe_.write = Fd();
  return {};
}

Result<int> PipedSandbox::WaitForExit(const OutputSink& sink, const Context& context) {
  Process& process = *process_;
  OutputPump pump(stdout_pipe_, stderr_pipe_, sink);
  const Result<> pump_result = pump.Run(context);
  const Result<int> status =
      pump_result ? process.Wait(context) : std::unexpected(pump_result.error());
  if (!status) {
    // The process group includes the sandbox's init process even before it sets PR_SET_PDEATHSIG.
    kill(-process.pid(), SIGKILL);
    std::ignore = pump.Run(Context().WithTimeout(seconds(1)));
  } else if (*status != 0 && pump.has_bwrap_error()) {
    TRY(CheckSandbox());
  }
  return status;
}

Result<int> RunInSandbox(SandboxOptions options, const OutputSink& sink, const Context& context) {
  TRY(context.CheckActive());
  PipedSandbox sandbox = TRY(PipedSandbox::Prepare(std::move(options)));
  TRY(sandbox.Start());
  return sandbox.WaitForExit(sink, context);
}

Result<> CheckExitStatus(const Result<int>& status) {
  if (!status) return std::unexpected(status.error());
  if (*status == 0) return {};
  return MakeError("command_failed", Format("The command exited with status {}.", *status));
}

}  // namespace penstock

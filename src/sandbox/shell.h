#pragma once

#include <functional>
#include <string_view>

#include "sandbox/sandbox.h"

namespace penstock {

inline constexpr uint64_t kShellMemoryBytes = uint64_t{8} << 30;
inline constexpr uint64_t kMaxShellProcesses = 1024;
inline constexpr uint64_t kMaxShellOutputBytes = 256 << 20;

// Returns the options for an agent's shell and jobs, which mount `connection`, `crontab` and the
// workspace socket. The caller sets `command`.
SandboxOptions MakeShellOptions(const fs::path& workspace, const fs::path& state_directory,
                                const fs::path& socket_directory, bool has_network);

// `stream` is STDOUT_FILENO or STDERR_FILENO.
using OutputSink = std::function<Result<>(int stream, std::string_view bytes)>;

// A sandbox whose stdout and stderr are pipes to this process.
class PipedSandbox {
 public:
  static Result<PipedSandbox> Prepare(SandboxOptions options);

  const SandboxCommand& command() const { return command_; }
  Result<> Start();

  // Call after `Start`. Passes the output to `sink` and returns the exit status. If `context` ends
  // or the output exceeds `kMaxShellOutputBytes`, kills every process in the sandbox; `sink` has
  // then received the output so far. Reports the elapsed seconds as progress.
  Result<int> WaitForExit(const OutputSink& sink, const Context& context);

 private:
  Pipe stdout_pipe_;
  Pipe stderr_pipe_;
  SandboxCommand command_;
  std::optional<Process> process_;
};

// Starts a `PipedSandbox` with `options` and calls `WaitForExit`.
Result<int> RunInSandbox(SandboxOptions options, const OutputSink& sink, const Context& context);

// Returns the error in `status`, or `command_failed` if the exit status is not 0.
Result<> CheckExitStatus(const Result<int>& status);

}  // namespace penstock

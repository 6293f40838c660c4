#include "sandbox/shell_pool.h"

#include <algorithm>

namespace penstock {
namespace {

constexpr auto kIdleTimeout = std::chrono::minutes(5);
constexpr auto kIdleCheckInterval = std::chrono::minutes(1);
constexpr int kMaxIdleShells = 4;  // Per workspace.
constexpr int kCommandDescriptor = 3;
// Uses `eval`, because starting a second bash takes longer than most commands. The command text is
// in BASH_EXECUTION_STRING, as with `bash -c`. The script is one line, to preserve line numbers.
constexpr const char* kReadCommandScript =
    "IFS= read -r -d '' -u 3 BASH_EXECUTION_STRING || exit; exec 3<&-; SECONDS=0; "
    R"(eval -- "$BASH_EXECUTION_STRING")";

}  // namespace

// A sandbox that blocks until `SendCommand` is called.
struct ShellPool::Shell {
  static Result<Shell> Prepare(SandboxOptions options) {
    Pipe command_pipe = TRY(CreatePipe());
    options.script = kReadCommandScript;
    options.descriptors[kCommandDescriptor] = command_pipe.read.get();
    PipedSandbox sandbox = TRY(PipedSandbox::Prepare(options));
    return Shell{options.workspace, std::move(sandbox), std::move(command_pipe)};
  }

  Result<> Start() {
    TRY(sandbox.Start());
    command_pipe.read = Fd();
    return {};
  }

  // Fails only if the sandbox has exited, in which case no part of `command` has run.
  Result<> SendCommand(const std::string& command) const {
    return WriteAll(command_pipe.write.get(), command + '\0');
  }

  fs::path workspace;
  PipedSandbox sandbox;
  Pipe command_pipe;
  Clock::time_point creation_time = Clock::now();
};

ShellPool::ShellPool()
    : idle_timer_("Closing idle shells", kIdleCheckInterval,
                  [this](const std::stop_token&) { CloseExpiredShells(); }) {}

ShellPool::~ShellPool() = default;

// Returns a list of zero or one shells, so that the caller destroys the shell outside the lock.
ShellPool::ShellList ShellPool::RemoveFirstMatch(
    const std::function<bool(const Shell&)>& predicate) {
  ShellList removed_shells;
  const MutexLock lock(mutex_);
  const auto it = std::ranges::find_if(idle_shells_, predicate);
  if (it != idle_shells_.end()) removed_shells.splice(removed_shells.end(), idle_shells_, it);
  return removed_shells;
}

void ShellPool::CloseExpiredShells() {
  const auto is_expired = [](const Shell& shell) {
    return Clock::now() - shell.creation_time > kIdleTimeout;
  };
  while (!RemoveFirstMatch(is_expired).empty()) {
  }
}

Result<int> ShellPool::RunCommand(const SandboxOptions& options, const std::string& command,
                                  const OutputSink& sink, const Context& context) {
  TRY(context.CheckActive());
  const auto is_same_workspace = [&](const Shell& shell) {
    return shell.workspace == options.workspace;
  };
  ShellList active_shells = RemoveFirstMatch(is_same_workspace);
  // An idle shell that predates a settings change or a replaced .git has stale mounts.
  Shell new_shell = TRY(Shell::Prepare(options));
  if (active_shells.empty() ||
      !active_shells.back().sandbox.command().IsEquivalentTo(new_shell.sandbox.command()) ||
      !active_shells.back().SendCommand(command)) {
    TRY(active_shells.emplace_back(std::move(new_shell)).Start());
    // `WaitForExit` reports a startup failure.
    std::ignore = active_shells.back().SendCommand(command);
  }
  if (auto next_shell = Shell::Prepare(options); next_shell && next_shell->Start()) {
    const MutexLock lock(mutex_);
    if (std::ranges::count_if(idle_shells_, is_same_workspace) < kMaxIdleShells)
      idle_shells_.push_back(*std::move(next_shell));
  }
  return active_shells.back().sandbox.WaitForExit(sink, context);
}

}  // namespace penstock

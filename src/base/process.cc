#include "base/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

namespace penstock {
namespace {

std::vector<char*> MakeNullTerminatedArray(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Result<Process> Process::Start(const SpawnOptions& options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const ScopeExit free_actions([&] { posix_spawn_file_actions_destroy(&actions); });
  const int descriptor_limit =
      options.descriptors.empty() ? 3 : std::max(3, options.descriptors.rbegin()->first + 1);
  // Sources are duplicated above `descriptor_limit`, so that no dup2 overwrites a later source.
  std::vector<Fd> copies;
  for (int target = 0; target < descriptor_limit; ++target) {
    if (const auto source = options.descriptors.find(target); source != options.descriptors.end()) {
      copies.emplace_back(fcntl(source->second, F_DUPFD_CLOEXEC, descriptor_limit));
      if (!copies.back()) return MakeErrnoError("Cannot start " + options.arguments.front());
      posix_spawn_file_actions_adddup2(&actions, copies.back().get(), target);
    } else if (target < 3) {
      posix_spawn_file_actions_addopen(&actions, target, "/dev/null", O_RDWR, 0);
    } else {
      posix_spawn_file_actions_addclose(&actions, target);
    }
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, descriptor_limit);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  const ScopeExit free_attributes([&] { posix_spawnattr_destroy(&attributes); });
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (options.new_session ? POSIX_SPAWN_SETSID : 0));

  Process process;
  process.kills_process_group_ = options.kills_process_group;
  errno = posix_spawn(&process.pid_, options.arguments.front().c_str(), &actions, &attributes,
                      MakeNullTerminatedArray(options.arguments).data(),
                      MakeNullTerminatedArray(options.environment).data());
  if (errno != 0) return MakeErrnoError("Cannot start " + options.arguments.front());
  process.pidfd_ = Fd(static_cast<int>(syscall(SYS_pidfd_open, process.pid_, 0)));
  if (!process.pidfd_) {
    auto failure = MakeErrnoError("pidfd_open failed for " + options.arguments.front());
    kill(options.kills_process_group ? -process.pid_ : process.pid_, SIGKILL);
    waitpid(process.pid_, nullptr, 0);
    return failure;
  }
  return process;
}

Process::~Process() {
  if (!pidfd_ || status_) return;
  // If SIGCHLD is ignored, the kernel reaps the child and can reuse `pid_`. The signal through
  // `pidfd_` then fails.
  if (syscall(SYS_pidfd_send_signal, pidfd_.get(), SIGKILL, nullptr, 0) != 0 && errno == ESRCH) {
    return;
  }
  if (kills_process_group_) kill(-pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

void Process::SendSignal(int signal) const {
  syscall(SYS_pidfd_send_signal, pidfd_.get(), signal, nullptr, 0);
}

Result<int> Process::Wait(const Context& context) {
  if (!status_) {
    TRY(WaitUntilReady(pidfd_.get(), POLLIN, context));
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0)) < 0) return MakeErrnoError("waitpid");
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return *status_;
}

Result<Pipe> CreatePipe() {
  int fds[2];
  if (pipe2(fds, O_CLOEXEC) != 0) return MakeErrnoError("Cannot create a pipe");
  return Pipe{.read = Fd(fds[0]), .write = Fd(fds[1])};
}

std::vector<std::string> GetCurrentEnvironment() {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

std::optional<std::string> GetEnvironmentVariable(const std::string& name) {
  const char* value = getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace penstock

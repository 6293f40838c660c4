#include "driver_host/confinement.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cstring>
#include <ctime>

#include "base/files.h"
#include "base/format.h"
#include "base/sanitizer.h"
#include "sandbox/syscall_filter.h"

namespace penstock::driver_host {
namespace {

constexpr rlim_t kMaxDescriptors = 256;

static_assert(kLivenessPipeDescriptor == kWorkerProtectedDescriptor);

std::unexpected<Error> MakeConfinementError(std::string_view step) {
  return MakeError(
      code::kSandboxUnavailable,
      Format("Cannot confine a worker process: {} failed: {}.", step, std::strerror(errno)),
      {"Run Penstock on a Linux kernel, and in a container, that allows seccomp filters."});
}

// PR_SET_PDEATHSIG would fire when the parent thread exits, and a worker outlives the broker's
// thread that started it. The kernel sends this signal when the pipe loses its last writer.
Result<> KillOnBrokerExit() {
  if (fcntl(kLivenessPipeDescriptor, F_SETOWN, getpid()) != 0 ||
      fcntl(kLivenessPipeDescriptor, F_SETSIG, SIGKILL) != 0 ||
      fcntl(kLivenessPipeDescriptor, F_SETFL, O_ASYNC) != 0) {
    return MakeConfinementError("fcntl");
  }
  return {};
}

// Makes this process the first that the kernel kills when the host runs out of memory.
Result<> RaiseOomScore() {
  const Fd score = TRY(OpenFile("/proc/self/oom_score_adj", O_WRONLY));
  return WriteAll(score.get(), "1000");
}

// Sets the soft and hard limits of `resource` to `value`, or to the inherited limit if it is lower.
Result<> LowerResourceLimit(int resource, rlim_t value) {
  rlimit limit{};
  getrlimit(resource, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(value, limit.rlim_cur);
  if (setrlimit(resource, &limit) != 0) return MakeConfinementError("setrlimit");
  return {};
}

// A ruleset with no rules denies every handled access right, and access to other processes through
// /proc. It is a second layer behind the seccomp filter, so a kernel without Landlock is accepted.
Result<> DenyFileAccess() {
  const landlock_ruleset_attr attributes{.handled_access_fs = 2 * LANDLOCK_ACCESS_FS_MAKE_SYM - 1};
  const Fd ruleset(
      static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0)));
  if (ruleset && syscall(SYS_landlock_restrict_self, ruleset.get(), 0) != 0) {
    return MakeConfinementError("landlock_restrict_self");
  }
  return {};
}

}  // namespace

Result<> ConfineProcess(const WorkerLimits& limits) {
  TRY(KillOnBrokerExit());
  // A failure is ignored: the rlimits still apply, and some containers mount /proc read-only.
  std::ignore = RaiseOomScore();
  // Loads /etc/localtime before file access is denied.
  tzset();
  if (!kSanitized) TRY(LowerResourceLimit(RLIMIT_AS, limits.memory_bytes));
  TRY(LowerResourceLimit(RLIMIT_FSIZE, limits.temporary_bytes));
  TRY(LowerResourceLimit(RLIMIT_NOFILE, kMaxDescriptors));
  TRY(LowerResourceLimit(RLIMIT_CORE, 0));
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return MakeConfinementError("PR_SET_NO_NEW_PRIVS");
  TRY(DenyFileAccess());
  if (!InstallSyscallFilter(GetWorkerSyscallFilter())) return MakeConfinementError("seccomp");
  return {};
}

}  // namespace penstock::driver_host

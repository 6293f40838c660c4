#include "sandbox/syscall_filter.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <functional>

// The calls use invalid descriptors and arguments, so they have no effect if a filter allows them.
namespace penstock {
namespace {

constexpr int64_t kClosedDescriptor = 1'000'000;
// The kernel ignores these bits of a 32-bit argument.
constexpr int64_t kUpperBits = int64_t{1} << 32;

// Exits with the errno of `operation` under `filter`, or with 0 if it succeeded.
void RunFiltered(std::string_view filter, const std::function<int64_t()>& operation) {
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || !InstallSyscallFilter(filter)) _exit(255);
  syscall(SYS_exit_group, operation() < 0 ? errno : 0);
}

void ExpectErrno(std::string_view filter, int expected_errno, int64_t syscall_number,
                 int64_t first_argument = 0, int64_t second_argument = 0) {
  const auto make_call = [&] {
    return syscall(syscall_number, first_argument, second_argument, 0, 0, 0);
  };
  EXPECT_EXIT(RunFiltered(filter, make_call), testing::ExitedWithCode(expected_errno), "")
      << "syscall " << syscall_number << "(" << first_argument << ", " << second_argument << ")";
}

TEST(SandboxSyscallFilter, DeniesKeyrings) {
  for (const int number : {SYS_keyctl, SYS_add_key, SYS_request_key}) {
    ExpectErrno(GetSandboxSyscallFilter(), EPERM, number);
  }
}

TEST(SandboxSyscallFilter, DeniesOnlyTheIoctlsThatInjectInput) {
  for (const int64_t request : {TIOCSTI, TIOCLINUX}) {
    ExpectErrno(GetSandboxSyscallFilter(), EPERM, SYS_ioctl, kClosedDescriptor, request);
    ExpectErrno(GetSandboxSyscallFilter(), EPERM, SYS_ioctl, kClosedDescriptor,
                kUpperBits | request);
  }
  ExpectErrno(GetSandboxSyscallFilter(), EBADF, SYS_ioctl, kClosedDescriptor, TIOCGWINSZ);
}

TEST(WorkerSyscallFilter, DeniesClosingOnlyTheProtectedDescriptor) {
  ExpectErrno(GetWorkerSyscallFilter(), EPERM, SYS_close, kWorkerProtectedDescriptor);
  ExpectErrno(GetWorkerSyscallFilter(), EPERM, SYS_close, kUpperBits | kWorkerProtectedDescriptor);
  ExpectErrno(GetWorkerSyscallFilter(), 0, SYS_close, STDERR_FILENO);
  ExpectErrno(GetWorkerSyscallFilter(), EBADF, SYS_close, (1 << 20) | kWorkerProtectedDescriptor);
}

TEST(WorkerSyscallFilter, AllowsOnlyLockAndDescriptorFlagCommands) {
  for (const int command : {F_SETLK, F_GETLK, F_GETFD, F_SETFD}) {
    ExpectErrno(GetWorkerSyscallFilter(), EBADF, SYS_fcntl, kClosedDescriptor, command);
  }
  for (const int command : {F_SETFL, F_SETOWN, F_SETSIG, F_DUPFD}) {
    ExpectErrno(GetWorkerSyscallFilter(), EPERM, SYS_fcntl, kClosedDescriptor, command);
  }
}

#if defined(__x86_64__)
TEST(SyscallFilters, DenyTheX32Abi) {
  for (const std::string_view filter : {GetSandboxSyscallFilter(), GetWorkerSyscallFilter()}) {
    ExpectErrno(filter, 0, SYS_getpid);
    ExpectErrno(filter, EPERM, __X32_SYSCALL_BIT | SYS_getpid);
  }
}
#endif

}  // namespace
}  // namespace penstock

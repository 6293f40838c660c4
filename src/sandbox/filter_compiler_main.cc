// A build tool that compiles the seccomp rules with libseccomp. It writes the definitions of the
// getters in sandbox/syscall_filter.h to the C++ file that its argument names.

#include <fcntl.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string>

#include "base/handle.h"
#include "sandbox/syscall_filter.h"

namespace penstock {
namespace {

using Filter = Handle<void, seccomp_release>;

constexpr uint32_t kDenyAction = SCMP_ACT_ERRNO(EPERM);

// clang-format off
constexpr int kWorkerSyscalls[] = {
    // Open descriptors. A connected stream socket ignores sendto's address.
    SYS_pread64, SYS_recvfrom, SYS_sendto, SYS_fstat, SYS_read, SYS_write, SYS_writev, SYS_pwrite64,
    SYS_lseek, SYS_ftruncate, SYS_recvmsg, SYS_ppoll,
    // Metadata, by path.
    SYS_newfstatat, SYS_statx, SYS_faccessat,
    // Memory.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    // Time, identity and the runtime.
    SYS_clock_gettime, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep, SYS_futex,
    SYS_sched_yield, SYS_getpid, SYS_gettid, SYS_geteuid, SYS_getrandom, SYS_sysinfo,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_restart_syscall, SYS_exit,
    SYS_exit_group,
#if defined(__x86_64__)
    SYS_stat, SYS_lstat, SYS_access, SYS_poll, SYS_time,
#endif
};
// clang-format on

// Exits if `status`, which is 0 or a negated errno as libseccomp returns it, reports a failure.
void CheckStatus(int status, const char* function_name) {
  if (status == 0) return;
  std::fprintf(stderr, "%s failed: %s\n", function_name, std::strerror(-status));
  std::exit(EXIT_FAILURE);
}

// Other ABIs number the system calls differently, so the filter denies all of their calls.
Filter CreateFilter(uint32_t default_action) {
  Filter filter(seccomp_init(default_action));
  CheckStatus(filter ? 0 : -ENOMEM, "seccomp_init");
  CheckStatus(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, kDenyAction),
              "seccomp_attr_set");
  return filter;
}

void AddRule(const Filter& filter, uint32_t action, int syscall_number,
             std::initializer_list<scmp_arg_cmp> conditions = {}) {
  CheckStatus(seccomp_rule_add_exact_array(filter.get(), action, syscall_number, conditions.size(),
                                           conditions.begin()),
              "seccomp_rule_add_exact_array");
}

// Matches a 32-bit argument whose bits in `mask` equal those of `value`. The kernel ignores the
// upper half of such an argument's register, so a 64-bit comparison could be bypassed by setting
// it.
scmp_arg_cmp MatchArgument(unsigned index, uint32_t value, uint32_t mask = UINT32_MAX) {
  return {.arg = index, .op = SCMP_CMP_MASKED_EQ, .datum_a = mask, .datum_b = value & mask};
}

Filter BuildSandboxFilter() {
  Filter filter = CreateFilter(SCMP_ACT_ALLOW);
  for (const int number : {SYS_keyctl, SYS_add_key, SYS_request_key}) {
    AddRule(filter, kDenyAction, number);
  }
  for (const uint32_t request : {TIOCSTI, TIOCLINUX}) {
    AddRule(filter, kDenyAction, SYS_ioctl, {MatchArgument(1, request)});
  }
  return filter;
}

Filter BuildWorkerFilter() {
  Filter filter = CreateFilter(kDenyAction);
  for (const int number : kWorkerSyscalls) AddRule(filter, SCMP_ACT_ALLOW, number);
  // libseccomp has no masked "not equal", so each rule allows the descriptors that differ in one
  // bit.
  for (uint32_t bit = 1; bit != 0; bit <<= 1) {
    AddRule(filter, SCMP_ACT_ALLOW, SYS_close,
            {MatchArgument(0, ~kWorkerProtectedDescriptor, bit)});
  }
  // Other commands could direct a signal at any process, or clear O_ASYNC.
  for (const uint32_t command : {F_SETLK, F_GETLK, F_GETFD, F_SETFD}) {
    AddRule(filter, SCMP_ACT_ALLOW, SYS_fcntl, {MatchArgument(1, command)});
  }
  return filter;
}

void WriteGetter(FILE* output, const char* function_name, const Filter& filter) {
  size_t byte_count = 0;
  CheckStatus(seccomp_export_bpf_mem(filter.get(), nullptr, &byte_count), "seccomp_export_bpf_mem");
  std::string program(byte_count, '\0');
  CheckStatus(seccomp_export_bpf_mem(filter.get(), program.data(), &byte_count),
              "seccomp_export_bpf_mem");
  std::fprintf(output, "std::string_view penstock::%s() {\n  return {\"", function_name);
  for (const unsigned char byte : program) std::fprintf(output, "\\x%02x", byte);
  std::fprintf(output, "\", %zu};\n}\n", program.size());
}

void WriteSourceFile(const char* path) {
  const Filter sandbox_filter = BuildSandboxFilter();
  const Filter worker_filter = BuildWorkerFilter();
  FILE* output = std::fopen(path, "w");
  CheckStatus(output != nullptr ? 0 : -errno, "fopen");
  std::fputs("#include \"sandbox/syscall_filter.h\"\n", output);
  WriteGetter(output, "GetSandboxSyscallFilter", sandbox_filter);
  WriteGetter(output, "GetWorkerSyscallFilter", worker_filter);
  CheckStatus(std::fclose(output) == 0 ? 0 : -errno, "fclose");
}

}  // namespace
}  // namespace penstock

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  penstock::WriteSourceFile(argv[1]);
}

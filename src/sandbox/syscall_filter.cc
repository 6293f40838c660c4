#include "sandbox/syscall_filter.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <cstdint>

namespace penstock {

bool InstallSyscallFilter(std::string_view filter) {
  // The kernel copies the instructions as bytes, so they need not be aligned or writable.
  const sock_fprog program{
      .len = static_cast<uint16_t>(filter.size() / sizeof(sock_filter)),
      .filter = reinterpret_cast<sock_filter*>(const_cast<char*>(filter.data()))};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace penstock

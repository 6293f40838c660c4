#pragma once

#include <string_view>

// Seccomp filters, as arrays of `sock_filter`. filter_compiler_main.cc defines their rules, and the
// build runs it to generate the two getters, so no installed program depends on libseccomp. A
// denied system call fails with EPERM, as does every call through a foreign ABI such as i386 or
// x32.
namespace penstock {

// The one descriptor that the worker filter does not allow to be closed.
inline constexpr int kWorkerProtectedDescriptor = 5;

// Returns the filter for what namespaces do not isolate: it denies the kernel's keyrings, and
// injecting input into a terminal that the sandbox shares with its caller.
std::string_view GetSandboxSyscallFilter();

// Returns the filter that allows only computing, reading file metadata, and using descriptors that
// the process has or receives.
std::string_view GetWorkerSyscallFilter();

// Applies `filter` to the calling thread, which must have set PR_SET_NO_NEW_PRIVS. On failure,
// returns false and sets errno.
[[nodiscard]] bool InstallSyscallFilter(std::string_view filter);

}  // namespace penstock

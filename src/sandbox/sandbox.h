#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/process.h"

namespace penstock {

inline constexpr uint64_t kSandboxTmpBytes = uint64_t{1} << 30;

struct Mount {
  fs::path host_path;
  fs::path sandbox_path;
  bool is_writable = false;
};

// A sandboxed process has read-only system directories, a private /tmp, and the workspace at
// /workspace, in which .penstock/ and git's hooks and configuration are read-only. It has no home
// directory, no network by default, and none of the broker's environment variables.
struct SandboxOptions {
  fs::path workspace;
  fs::path state_directory;  // Mounted over the workspace's .penstock/.
  std::vector<std::string> command;
  std::string script = R"(exec "$@")";             // Run by bash, with `command` as its arguments.
  std::vector<Mount> mounts;                       // Applied last, in order.
  std::map<std::string, std::string> environment;  // In addition to PATH, HOME and LANG.
  std::map<int, int> descriptors;                  // See `SpawnOptions::descriptors`.
  bool has_network = false;
  uint64_t memory_bytes = 0;    // The limit per process; 0 for no limit.
  uint64_t max_processes = 0;   // Includes threads; 0 for no limit. Linux exempts root.
  bool is_interactive = false;  // Shares the caller's controlling terminal.
};

// The bubblewrap invocation for a `SandboxOptions`, built for the current state of the host's
// files.
struct SandboxCommand {
  static Result<SandboxCommand> Build(const SandboxOptions& options);

  // May be called only once. See `StartSandbox`.
  Result<Process> Start() const;

  // Returns true if both commands have the same arguments and mount the same inodes.
  bool IsEquivalentTo(const SandboxCommand& other) const {
    return spawn_options.arguments == other.spawn_options.arguments &&
           mount_identities == other.mount_identities;
  }

  SpawnOptions spawn_options;
  std::vector<std::string> mount_identities;  // The `GetFileIdentity` of each mounted path.
  std::vector<Fd> open_descriptors;  // Kept open so that their inode numbers are not reused.
};

// Returns the mounts that `program`, one of Penstock's executables, needs to run in a sandbox: the
// executable, and the directories of this process's libraries, which also contain its libraries.
std::vector<Mount> GetProgramMounts(const fs::path& program);

// Every process in the sandbox is killed when the returned process or this program exits. The
// calling thread may exit earlier.
Result<Process> StartSandbox(const SandboxOptions& options);

// Fails with `sandbox_unavailable` and a specific fix if no sandbox can start. Call it to diagnose
// a sandboxed process that exited during startup.
Result<> CheckSandbox();

}  // namespace penstock

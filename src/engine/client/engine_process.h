#pragma once

#include "base/process.h"
#include "catalog/workspaces.h"
#include "engine/protocol/channel.h"
#include "engine/protocol/messages.h"

namespace penstock::engine {

// The broker's handle to one engine process. The destructor kills the process. All methods except
// `Stop` are thread-safe.
class EngineProcess {
 public:
  // Blocks until the engine has opened its database. `memory_bytes` is the initial memory limit.
  static Result<EngineProcess> Start(const Workspace& workspace, uint64_t memory_bytes,
                                     const Context& context);

  // Returns false if the process has exited, or if its database file or a mounted directory has
  // been deleted, moved or replaced.
  bool IsUsable() const;

  // Returns the process's resident anonymous memory, or 0 after it has exited.
  uint64_t GetResidentBytes() const;

  // Sends `request`, and returns the channel that carries its response.
  Result<Channel> SendRequest(const Request& request, const Context& context) const;

  // Closes the control socket, so the engine checkpoints and exits, and waits for the process.
  void Stop();

  void Kill() const;

 private:
  // The descriptor keeps the file's inode number from being reused.
  struct PinnedFile {
    fs::path path;
    Fd descriptor;
  };

  EngineProcess(Process process, Channel control, Fd statm, std::vector<PinnedFile> pinned_files)
      : process_(std::move(process)),
        control_(std::move(control)),
        statm_(std::move(statm)),
        pinned_files_(std::move(pinned_files)) {}

  Process process_;
  Channel control_;
  Fd statm_;  // The engine's /proc/self/statm.
  std::vector<PinnedFile> pinned_files_;
};

}  // namespace penstock::engine

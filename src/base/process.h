#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/files.h"

namespace penstock {

struct SpawnOptions {
  std::vector<std::string> arguments;    // The first is the program's path.
  std::vector<std::string> environment;  // "NAME=value". Nothing is inherited.
  // Maps each child descriptor to a descriptor of this process. Unmapped descriptors 0 to 2 are
  // /dev/null, and all others are closed.
  std::map<int, int> descriptors;
  bool new_session = true;
  // Whether `~Process` kills the child's whole process group. Requires `new_session`.
  bool kills_process_group = false;
};

// A child process, killed and reaped on destruction.
class Process {
 public:
  static Result<Process> Start(const SpawnOptions& options);
  Process(Process&&) = default;
  ~Process();

  pid_t pid() const { return pid_; }

  void SendSignal(int signal) const;
  // Returns the exit status, or 128 plus the number of the signal that terminated the process.
  Result<int> Wait(const Context& context = {});
  // Lets the process outlive this object.
  void Detach() { pidfd_ = Fd(); }

 private:
  Process() = default;

  pid_t pid_ = 0;
  Fd pidfd_;
  bool kills_process_group_ = false;
  std::optional<int> status_;
};

struct Pipe {
  Fd read;
  Fd write;
};
Result<Pipe> CreatePipe();

std::vector<std::string> GetCurrentEnvironment();

// Returns nullopt if the variable is unset or empty.
std::optional<std::string> GetEnvironmentVariable(const std::string& name);

}  // namespace penstock

#pragma once

#include <list>

#include "base/mutex.h"
#include "base/timer.h"
#include "sandbox/shell.h"

namespace penstock {

// Runs each bash command in a new sandbox. Starting a sandbox takes longer than most commands, so
// each run also starts an idle sandbox for the workspace's next command. Thread-safe.
class ShellPool {
 public:
  ShellPool();
  ~ShellPool();

  // Like `RunInSandbox`. `options.command` must be empty.
  Result<int> RunCommand(const SandboxOptions& options, const std::string& command,
                         const OutputSink& sink, const Context& context);

 private:
  struct Shell;
  using ShellList = std::list<Shell>;

  ShellList RemoveFirstMatch(const std::function<bool(const Shell&)>& predicate);
  void CloseExpiredShells();

  Mutex mutex_;
  ShellList idle_shells_ GUARDED_BY(mutex_);
  Timer idle_timer_;
};

}  // namespace penstock

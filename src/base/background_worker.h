#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include "base/context.h"
#include "base/mutex.h"

namespace penstock {

// Runs a function on a dedicated thread, for work that need not delay a reply. Thread-safe.
class BackgroundWorker {
 public:
  // All requests within `delay` of the first are coalesced into one run of `work`.
  explicit BackgroundWorker(std::function<void()> work, Clock::duration delay = {});

  // Schedules a run of `work` that starts after this call. The destructor waits for that run.
  void RequestRun() noexcept;

 private:
  void RunLoop(const std::stop_token& stop_token);

  const std::function<void()> work_;
  const Clock::duration delay_;
  Mutex mutex_;
  std::condition_variable_any condition_;
  bool is_run_requested_ GUARDED_BY(mutex_) = false;
  std::jthread thread_;
};

}  // namespace penstock

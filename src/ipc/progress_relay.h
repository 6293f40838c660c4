#pragma once

#include <functional>
#include <optional>

#include "base/background_worker.h"
#include "base/mutex.h"

namespace penstock {

// Sends a call's progress from a dedicated thread, so that a client that stops reading cannot block
// the call. A call that finishes within `interval` starts no thread. Thread-safe.
class ProgressRelay {
 public:
  using SendCallback = std::function<void(const Progress&)>;

  // `send` is called with the latest progress at most once per `interval`, and may block. The
  // destructor waits for it, so destroy the relay after the call has released its resources.
  ProgressRelay(SendCallback send, Clock::duration interval)
      : send_(std::move(send)), interval_(interval) {}

  void ReportProgress(const Progress& progress);

 private:
  void SendLatestProgress();

  const SendCallback send_;
  const Clock::duration interval_;
  Mutex mutex_;
  Clock::time_point next_send_time_ GUARDED_BY(mutex_) = Clock::now() + interval_;
  Progress latest_progress_ GUARDED_BY(mutex_);
  std::optional<BackgroundWorker> sender_ GUARDED_BY(mutex_);
};

}  // namespace penstock

#include "ipc/progress_relay.h"

namespace penstock {

void ProgressRelay::ReportProgress(const Progress& progress) {
  const MutexLock lock(mutex_);
  const auto now = Clock::now();
  if (now < next_send_time_) return;
  next_send_time_ = now + interval_;
  latest_progress_ = progress;
  try {
    if (!sender_) sender_.emplace([this] { SendLatestProgress(); });
  } catch (const std::system_error&) {
    return;  // Thread creation failed. The call continues without progress events.
  }
  sender_->RequestRun();
}

void ProgressRelay::SendLatestProgress() {
  MutexLock lock(mutex_);
  const Progress progress = latest_progress_;
  lock.Unlock();
  send_(progress);
}

}  // namespace penstock

#include "base/background_worker.h"

#include "base/exception_boundary.h"

namespace penstock {

BackgroundWorker::BackgroundWorker(std::function<void()> work, Clock::duration delay)
    : work_(std::move(work)),
      delay_(delay),
      thread_(std::bind_front(&BackgroundWorker::RunLoop, this)) {}

void BackgroundWorker::RequestRun() noexcept {
  const MutexLock lock(mutex_);
  if (!std::exchange(is_run_requested_, true)) condition_.notify_one();
}

void BackgroundWorker::RunLoop(const std::stop_token& stop_token) {
  MutexLock lock(mutex_);
  while (condition_.wait(lock.native(), stop_token,
                         [&]() REQUIRES(mutex_) { return is_run_requested_; })) {
    condition_.wait_for(lock.native(), stop_token, delay_, [] { return false; });
    is_run_requested_ = false;
    lock.Unlock();
    RunCatchingExceptions("Background work", work_);
    lock.Lock();
  }
}

}  // namespace penstock

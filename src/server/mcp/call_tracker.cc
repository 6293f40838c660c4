#include "server/mcp/call_tracker.h"

#include <atomic>

#include "base/format.h"

namespace penstock::mcp {
namespace {

std::atomic<size_t> running_call_count = 0;

}  // namespace

size_t GetRunningCallCount() { return running_call_count; }

Result<CallTracker::CallHandle> CallTracker::BeginCall(std::string key, Clock::time_point now) {
  const MutexLock lock(mutex_);
  if (active_calls_.size() >= kMaxConcurrentCalls) {
    return MakeError(code::kLimitExceeded,
                     Format("{} calls are already running, which is the concurrency limit.",
                            kMaxConcurrentCalls),
                     {"Wait for a call to finish, then retry."});
  }
  if (now >= window_end_) {
    window_end_ = now + std::chrono::minutes(1);
    window_call_count_ = 0;
  }
  if (++window_call_count_ > kMaxCallsPerMinute) {
    return MakeError(
        code::kLimitExceeded,
        Format("The rate limit of {} calls per minute was exceeded.", kMaxCallsPerMinute),
        {"Wait one minute, and request more data in each call."});
  }
  const auto entry = active_calls_.emplace(std::move(key), std::stop_source());
  ++running_call_count;
  return CallHandle(&entry->second, [this, entry](std::stop_source*) {
    const MutexLock lock(mutex_);
    active_calls_.erase(entry);
    --running_call_count;
  });
}

void CallTracker::CancelCall(const std::string& key) {
  MutexLock lock(mutex_);
  const auto entry = active_calls_.find(key);
  if (entry == active_calls_.end()) return;
  std::stop_source source = entry->second;
  // `request_stop` runs the call's stop callbacks, which may be slow.
  lock.Unlock();
  source.request_stop();
}

}  // namespace penstock::mcp

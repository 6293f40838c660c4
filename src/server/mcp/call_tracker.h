#pragma once

#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/context.h"
#include "base/mutex.h"

namespace penstock::mcp {

inline constexpr size_t kMaxConcurrentCalls = 64;
inline constexpr size_t kMaxCallsPerMinute = 100'000;

// Tracks and rate-limits the tool calls of one stdio stream or one token. Thread-safe.
class CallTracker {
 public:
  // A call counts as running until its handle is released. A handle must not outlive its tracker.
  using CallHandle = std::shared_ptr<std::stop_source>;

  // Registers a call under `key`, for `CancelCall`. Fails with `limit_exceeded` above
  // `kMaxConcurrentCalls` or `kMaxCallsPerMinute`.
  Result<CallHandle> BeginCall(std::string key, Clock::time_point now = Clock::now());
  void CancelCall(const std::string& key);

 private:
  Mutex mutex_;
  std::multimap<std::string, std::stop_source> active_calls_ GUARDED_BY(mutex_);
  Clock::time_point window_end_ GUARDED_BY(mutex_);
  size_t window_call_count_ GUARDED_BY(mutex_) = 0;
};

// Returns the number of running calls of all trackers.
size_t GetRunningCallCount();

}  // namespace penstock::mcp

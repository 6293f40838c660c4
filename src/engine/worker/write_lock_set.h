#pragma once

#include <algorithm>
#include <condition_variable>
#include <set>
#include <stop_token>
#include <string>

#include "base/mutex.h"

namespace penstock::engine {

// Exclusive locks on the table names and paths that running scripts write. DuckDB fails the second
// of two concurrent writers, so these locks make it wait instead. Thread-safe.
class WriteLockSet {
 public:
  // Locks all `keys` atomically, which prevents deadlock. Returns false if `stop` is requested
  // first.
  bool Acquire(const std::set<std::string>& keys, const std::stop_token& stop) {
    MutexLock lock(mutex_);
    const auto is_held = [&](const std::string& key)
                             REQUIRES(mutex_) { return held_keys_.contains(key); };
    if (!keys_released_.wait(lock.native(), stop,
                             [&] { return std::ranges::none_of(keys, is_held); })) {
      return false;
    }
    held_keys_.insert(keys.begin(), keys.end());
    return true;
  }

  void Release(const std::set<std::string>& keys) {
    const MutexLock lock(mutex_);
    for (const std::string& key : keys) held_keys_.erase(key);
    keys_released_.notify_all();
  }

 private:
  Mutex mutex_;
  std::condition_variable_any keys_released_;
  std::set<std::string> held_keys_ GUARDED_BY(mutex_);
};

}  // namespace penstock::engine

#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/context.h"

namespace penstock {

// Runs a callback after a delay, or periodically. Thread-safe.
//
// All timers share the process's timer queue. It adds a thread whenever all of its threads are in
// callbacks, so a slow callback delays no other timer. Runs of one timer never overlap. An
// exception from a callback is logged with `description`, and the timer stays usable.
class Timer {
 public:
  // `Stop` requests a stop through `stop_token`.
  using Callback = std::function<void(const std::stop_token& stop_token)>;

  // Creates a timer that runs only after a call to `Schedule`.
  Timer(std::string description, Callback callback);
  // Creates a timer that runs `interval` from now, and again `interval` after each run ends.
  Timer(std::string description, Clock::duration interval, Callback callback);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;

  // Calls `Stop`, so declare a timer after everything that its callback uses.
  ~Timer();

  // Cancels all future runs and waits for a running callback. It must not be called from the
  // callback, or under a mutex that the callback locks.
  void Stop();

  // Schedules a run after `delay`, unless an earlier one is scheduled. The callback may call this.
  void Schedule(Clock::duration delay) noexcept;

 private:
  class Queue;

  const std::string description_;
  const Clock::duration interval_;  // Zero unless the timer is periodic.
  const Callback callback_;
  std::stop_source stop_source_;
};

}  // namespace penstock

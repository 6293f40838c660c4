#pragma once

#include <poll.h>

#include <chrono>
#include <functional>
#include <span>
#include <stop_token>
#include <string_view>

#include "base/error.h"

namespace penstock {

using Clock = std::chrono::steady_clock;

struct Progress {
  uint64_t completed_count = 0;
  uint64_t total_count = 0;  // 0 when unknown.
  std::string_view unit;     // "rows" or "bytes".
};

// The cancellation token, deadline and progress callback of one operation. Cheap to copy.
struct Context {
  std::stop_token stop_token;
  Clock::time_point deadline = Clock::time_point::max();
  Clock::duration timeout{};  // The duration that produced `deadline`, for the error message.
  // Thread-safe. The transport rate-limits progress events, so frequent calls are cheap.
  std::function<void(const Progress&)> on_progress;

  // Returns a copy whose deadline is at most `duration` from now.
  [[nodiscard]] Context WithTimeout(Clock::duration duration) const;

  // Fails with `cancelled` if a stop was requested, or with `timeout` if `deadline` has passed.
  [[nodiscard]] Result<> CheckActive() const;

  // Returns the time until `deadline`, clamped to the range from 1 ms to INT32_MAX ms.
  [[nodiscard]] std::chrono::milliseconds GetRemainingTime() const;

  void ReportProgress(const Progress& progress) const {
    if (on_progress) on_progress(progress);
  }
};

// These return the error of `CheckActive` as soon as `context` is cancelled or times out.
Result<> WaitUntilReady(std::span<pollfd> fds, const Context& context);
Result<short> WaitUntilReady(int fd, short events, const Context& context);
Result<> Sleep(Clock::duration duration, const Context& context);

// Wall-clock time: the catalog stores Unix milliseconds, and output uses "2031-05-06T07:08:09Z".
int64_t GetUnixMillis();
std::string FormatIsoTime(int64_t unix_millis);

double GetElapsedSeconds(Clock::time_point start);

}  // namespace penstock

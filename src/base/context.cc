#include "base/context.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <ctime>

#include "base/format.h"
#include "base/handle.h"
#include "base/mutex.h"

namespace penstock {

Context Context::WithTimeout(Clock::duration duration) const {
  Context child_context = *this;
  if (const auto now = Clock::now(); duration < deadline - now) {
    child_context.deadline = now + duration;
    child_context.timeout = duration;
  }
  return child_context;
}

Result<> Context::CheckActive() const {
  if (stop_token.stop_requested()) return MakeError(code::kCancelled, "The call was cancelled.");
  if (deadline != Clock::time_point::max() && Clock::now() >= deadline) {
    return MakeError(
        code::kTimeout,
        Format("The operation exceeded its timeout of {:g} s and was stopped.",
               std::chrono::duration<double>(timeout).count()),
        {"Request less data, or raise the timeout (`--timeout`, or `timeout_ms` for `db`)."});
  }
  return {};
}

std::chrono::milliseconds Context::GetRemainingTime() const {
  using std::chrono::milliseconds;
  const auto remaining_time =
      std::min<Clock::duration>(deadline - Clock::now(), milliseconds(INT32_MAX));
  return std::max(std::chrono::ceil<milliseconds>(remaining_time), milliseconds(1));
}

Result<> WaitUntilReady(std::span<pollfd> fds, const Context& context) {
  thread_local Fd wakeup_fd;
  if (!wakeup_fd) wakeup_fd = Fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));  // Retried after EMFILE.
  const std::stop_callback on_stop(context.stop_token,
                                   [fd = wakeup_fd.get()] { eventfd_write(fd, 1); });
  std::vector<pollfd> poll_fds(fds.begin(), fds.end());
  poll_fds.push_back({.fd = wakeup_fd.get(), .events = POLLIN});
  while (true) {
    TRY(context.CheckActive());
    const int ready_count = poll(poll_fds.data(), poll_fds.size(),
                                 static_cast<int>(context.GetRemainingTime().count()));
    if (ready_count < 0 && errno != EINTR) return MakeErrnoError("poll");
    if (ready_count <= 0) continue;
    if (poll_fds.back().revents == 0) break;
    eventfd_t count = 0;
    eventfd_read(wakeup_fd.get(), &count);
  }
  std::copy_n(poll_fds.begin(), fds.size(), fds.begin());
  return {};
}

Result<short> WaitUntilReady(int fd, short events, const Context& context) {
  pollfd poll_fd{.fd = fd, .events = events};
  TRY(WaitUntilReady({&poll_fd, 1}, context));
  return poll_fd.revents;
}

Result<> Sleep(Clock::duration duration, const Context& context) {
  Mutex mutex;
  MutexLock lock(mutex);
  std::condition_variable_any().wait_until(lock.native(), context.stop_token,
                                           context.WithTimeout(duration).deadline,
                                           [] { return false; });
  return context.CheckActive();
}

int64_t GetUnixMillis() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
}

std::string FormatIsoTime(int64_t unix_millis) {
  const time_t seconds = unix_millis / 1000;
  tm utc_time{};
  gmtime_r(&seconds, &utc_time);
  char text[40];
  return {text, strftime(text, sizeof text, "%FT%TZ", &utc_time)};
}

double GetElapsedSeconds(Clock::time_point start) {
  return std::round(std::chrono::duration<double>(Clock::now() - start).count() * 1e4) / 1e4;
}

}  // namespace penstock

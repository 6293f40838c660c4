#include "base/timer.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <thread>

#include "base/exception_boundary.h"
#include "base/mutex.h"

namespace penstock {

// A process has few timers, so the queue finds the next deadline by a linear search. In return,
// scheduling a run never allocates.
class Timer::Queue {
 public:
  static Queue& GetInstance() {
    static auto* const kInstance = new Queue;  // Never destroyed, because its threads are detached.
    return *kInstance;
  }

  void AddTimer(Timer& timer) EXCLUDES(mutex_) {
    const MutexLock lock(mutex_);
    if (idle_thread_count_ == 0) StartThread();
    Entry& entry = entries_[&timer];
    if (timer.interval_ != Clock::duration::zero()) AdvanceDeadline(entry, timer.interval_);
  }

  void RemoveTimer(Timer& timer) EXCLUDES(mutex_) {
    const MutexLock lock(mutex_);
    entries_.erase(&timer);
  }

  void WaitForCallback(Timer& timer) EXCLUDES(mutex_) {
    MutexLock lock(mutex_);
    const Entry& entry = entries_.find(&timer)->second;
    run_finished_.wait(lock.native(), [&] { return !entry.is_running; });
  }

  void ScheduleTimer(Timer& timer, Clock::duration delay) EXCLUDES(mutex_) {
    const MutexLock lock(mutex_);
    AdvanceDeadline(entries_.find(&timer)->second, delay);
  }

 private:
  struct Entry {
    Clock::time_point deadline = kNever;
    bool is_running = false;
  };

  static constexpr Clock::time_point kNever = Clock::time_point::max();
  // With two threads, one is idle for the next deadline while a callback runs.
  static constexpr size_t kMaxIdleThreads = 2;

  void AdvanceDeadline(Entry& entry, Clock::duration delay) REQUIRES(mutex_) {
    const Clock::time_point deadline = Clock::now() + delay;
    if (deadline >= entry.deadline) return;
    entry.deadline = deadline;
    schedule_changed_.notify_all();
  }

  void StartThread() REQUIRES(mutex_) {
    std::thread(&Queue::RunThread, this).detach();
    ++idle_thread_count_;
  }

  // Blocks until the deadline of a timer that is neither running nor stopped has passed.
  Timer& WaitForDueTimer(MutexLock& lock) REQUIRES(mutex_) {
    while (true) {
      Timer* next_timer = nullptr;
      Clock::time_point next_deadline = kNever;
      for (const auto& [timer, entry] : entries_) {
        if (entry.is_running || entry.deadline >= next_deadline) continue;
        if (timer->stop_source_.stop_requested()) continue;
        next_timer = timer;
        next_deadline = entry.deadline;
      }
      if (next_timer == nullptr) {
        schedule_changed_.wait(lock.native());
      } else if (next_deadline > Clock::now()) {
        schedule_changed_.wait_until(lock.native(), next_deadline);
      } else {
        return *next_timer;
      }
    }
  }

  void RunThread() EXCLUDES(mutex_) {
    MutexLock lock(mutex_);
    do {
      Timer& timer = WaitForDueTimer(lock);
      Entry& entry = entries_.find(&timer)->second;
      entry = {.is_running = true};
      if (--idle_thread_count_ == 0) {
        // If this fails, other timers are delayed until a running callback returns.
        RunCatchingExceptions("Starting a timer thread",
                              [this]() REQUIRES(mutex_) { StartThread(); });
      }

      lock.Unlock();
      RunCatchingExceptions(timer.description_,
                            [&timer] { timer.callback_(timer.stop_source_.get_token()); });
      lock.Lock();

      entry.is_running = false;
      if (timer.interval_ != Clock::duration::zero()) AdvanceDeadline(entry, timer.interval_);
      // The idle threads skipped any deadline that was set during the run.
      if (entry.deadline != kNever) schedule_changed_.notify_all();
      run_finished_.notify_all();
    } while (++idle_thread_count_ <= kMaxIdleThreads);
    --idle_thread_count_;
  }

  Mutex mutex_;
  std::condition_variable schedule_changed_;
  std::condition_variable run_finished_;
  std::map<Timer*, Entry> entries_ GUARDED_BY(mutex_);
  size_t idle_thread_count_ GUARDED_BY(mutex_) = 0;
};

Timer::Timer(std::string description, Callback callback)
    : Timer(std::move(description), Clock::duration::zero(), std::move(callback)) {}

Timer::Timer(std::string description, Clock::duration interval, Callback callback)
    : description_(std::move(description)), interval_(interval), callback_(std::move(callback)) {
  Queue::GetInstance().AddTimer(*this);
}

Timer::~Timer() {
  Stop();
  Queue::GetInstance().RemoveTimer(*this);
}

void Timer::Stop() {
  stop_source_.request_stop();
  Queue::GetInstance().WaitForCallback(*this);
}

void Timer::Schedule(Clock::duration delay) noexcept {
  Queue::GetInstance().ScheduleTimer(*this, delay);
}

}  // namespace penstock

#pragma once

#include <chrono>
#include <mutex>

// Mutexes that Clang's thread safety analysis checks. The attributes are empty under GCC.
// https://clang.llvm.org/docs/ThreadSafetyAnalysis.html
//
//   Mutex mutex_;
//   std::condition_variable_any changed_;
//   std::deque<Job> jobs_ GUARDED_BY(mutex_);
//
//   MutexLock lock(mutex_);
//   changed_.wait(lock.native(), stop_token, [&]() REQUIRES(mutex_) { return !jobs_.empty(); });
//
// The analysis treats a lambda as a separate function, so one that runs with a mutex held declares
// `REQUIRES`. It does not check constructors and destructors.

#ifdef __clang__
#define THREAD_ANNOTATION(...) __attribute__((__VA_ARGS__))
#else
#define THREAD_ANNOTATION(...)
#endif

// On a field: access to it, or for `PT_GUARDED_BY` to its pointee, needs the mutex.
#define GUARDED_BY(mutex) THREAD_ANNOTATION(guarded_by(mutex))
#define PT_GUARDED_BY(mutex) THREAD_ANNOTATION(pt_guarded_by(mutex))
// On a mutex: it is locked before the listed ones.
#define ACQUIRED_BEFORE(...) THREAD_ANNOTATION(acquired_before(__VA_ARGS__))

// On a function: the caller must hold, or for `EXCLUDES` must not hold, the listed mutexes.
#define REQUIRES(...) THREAD_ANNOTATION(requires_capability(__VA_ARGS__))
#define EXCLUDES(...) THREAD_ANNOTATION(locks_excluded(__VA_ARGS__))
// On a function that locks or unlocks the listed mutexes, or `this` if none is listed. The first
// argument of `TRY_ACQUIRE` is the return value that means success.
#define ACQUIRE(...) THREAD_ANNOTATION(acquire_capability(__VA_ARGS__))
#define TRY_ACQUIRE(...) THREAD_ANNOTATION(try_acquire_capability(__VA_ARGS__))
#define RELEASE(...) THREAD_ANNOTATION(release_capability(__VA_ARGS__))

// On a class whose constructor locks a mutex and whose destructor unlocks it.
#define SCOPED_CAPABILITY THREAD_ANNOTATION(scoped_lockable)

// Disables the analysis in one function. Each use needs a comment that gives the reason.
#define NO_THREAD_SAFETY_ANALYSIS THREAD_ANNOTATION(no_thread_safety_analysis)

namespace penstock {

template <class NativeMutex>
class BasicMutexLock;

template <class NativeMutex>
class THREAD_ANNOTATION(capability("mutex")) BasicMutex {
 public:
  void Lock() ACQUIRE() { native_.lock(); }
  void Unlock() RELEASE() { native_.unlock(); }

  // After these return true, pass the mutex to a lock's `std::adopt_lock` constructor.
  [[nodiscard]] bool TryLock() TRY_ACQUIRE(true) { return native_.try_lock(); }
  [[nodiscard]] bool TryLockFor(std::chrono::milliseconds timeout) TRY_ACQUIRE(true) {
    return native_.try_lock_for(timeout);
  }

 private:
  friend class BasicMutexLock<NativeMutex>;

  NativeMutex native_;
};

// Holds a mutex until the end of the scope, except between `Unlock` and `Lock`.
template <class NativeMutex>
class SCOPED_CAPABILITY BasicMutexLock {
 public:
  explicit BasicMutexLock(BasicMutex<NativeMutex>& mutex) ACQUIRE(mutex) : native_(mutex.native_) {}
  BasicMutexLock(BasicMutex<NativeMutex>& mutex, std::adopt_lock_t tag) REQUIRES(mutex)
      : native_(mutex.native_, tag) {}
  BasicMutexLock(const BasicMutexLock&) = delete;
  BasicMutexLock& operator=(const BasicMutexLock&) = delete;
  ~BasicMutexLock() RELEASE() {}  // `= default` cannot have the attribute.

  void Unlock() RELEASE() { native_.unlock(); }
  void Lock() ACQUIRE() { native_.lock(); }

  // Only for the wait functions of `std::condition_variable` and `std::condition_variable_any`,
  // which return with the mutex held.
  std::unique_lock<NativeMutex>& native() { return native_; }

 private:
  std::unique_lock<NativeMutex> native_;
};

using Mutex = BasicMutex<std::mutex>;
using MutexLock = BasicMutexLock<std::mutex>;

using RecursiveMutex = BasicMutex<std::recursive_mutex>;
using RecursiveMutexLock = BasicMutexLock<std::recursive_mutex>;

// The only one that supports `TryLockFor`.
using TimedMutex = BasicMutex<std::timed_mutex>;
using TimedMutexLock = BasicMutexLock<std::timed_mutex>;

}  // namespace penstock

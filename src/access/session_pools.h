#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <vector>

#include "base/mutex.h"
#include "base/timer.h"
#include "catalog/connections.h"
#include "connector_api/session.h"

namespace penstock {

// Pools the idle sessions of each connection, and limits how many are in use. Thread-safe.
class SessionPools {
 public:
  // Holds one of a connection's slots. The destructor returns `session` to the pool if it is
  // reusable.
  class Lease {
   public:
    Lease(Lease&&) = default;
    ~Lease();

    // Removes and returns an idle session that was opened at `revision`, or null if there is none.
    std::unique_ptr<Session> AcquireIdleSession(int64_t revision);

    // The session to return to the pool. It must match the `revision` of `AcquireIdleSession`.
    std::unique_ptr<Session> session;

   private:
    friend class SessionPools;
    struct NoOpDeleter {
      void operator()(SessionPools* /*pools*/) const {}
    };
    Lease(SessionPools* pools, std::string connection_id)
        : pools_(pools), connection_id_(std::move(connection_id)) {}

    std::unique_ptr<SessionPools, NoOpDeleter> pools_;  // Null in a moved-from lease.
    std::string connection_id_;
    int64_t revision_ = 0;
  };

  struct SessionCounts {
    size_t busy_count = 0;
    size_t idle_count = 0;
    size_t queued_count = 0;
  };

  // Waits in FIFO order until fewer than `max_concurrency` slots of `connection` are in use.
  Result<Lease> AcquireLease(const Connection& connection, size_t max_concurrency,
                             const Context& context);
  // Fails with `limit_exceeded` if `AcquireLease` would have to wait.
  Result<Lease> TryAcquireLease(const Connection& connection, size_t max_concurrency);

  // Closes the sessions of removed connections and of earlier revisions. Idle sessions are closed
  // immediately, and busy sessions when their leases end.
  Result<> CloseOutdatedSessions(Catalog& catalog);

  SessionCounts GetSessionCounts();

 private:
  struct IdleSession {
    std::unique_ptr<Session> session;
    Clock::time_point idle_since;
  };
  struct Pool {
    int64_t revision = 0;
    size_t busy_count = 0;
    std::vector<IdleSession> idle_sessions;             // The most recently used is last.
    std::vector<std::condition_variable_any*> waiters;  // In FIFO order.

    // Returns the idle sessions that `latest_revision` invalidates. Destroy them outside the lock.
    [[nodiscard]] std::vector<IdleSession> AdvanceRevision(int64_t latest_revision) {
      if (latest_revision <= revision) return {};
      revision = latest_revision;
      return std::exchange(idle_sessions, {});
    }

    void NotifyNextWaiter() {
      if (!waiters.empty()) waiters.front()->notify_one();
    }
  };

  void CloseExpiredSessions();

  Mutex mutex_;
  std::map<std::string, Pool> pools_ GUARDED_BY(mutex_);  // Keyed by connection id.
  Timer expiry_timer_{"Closing idle sessions", std::chrono::minutes(1),
                      [this](const std::stop_token& /*stop_token*/) { CloseExpiredSessions(); }};
};

}  // namespace penstock

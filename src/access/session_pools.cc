#include "access/session_pools.h"

#include "base/format.h"

namespace penstock {
namespace {

constexpr auto kIdleSessionTtl = std::chrono::minutes(5);

}  // namespace

// Sessions are closed and health-checked without holding `mutex_`, because both can block.

SessionPools::Lease::~Lease() {
  if (!pools_) return;
  if (session && !session->IsReusable()) session.reset();
  const MutexLock lock(pools_->mutex_);
  Pool& pool = pools_->pools_[connection_id_];
  --pool.busy_count;
  if (session && revision_ == pool.revision)
    pool.idle_sessions.push_back({std::move(session), Clock::now()});
  pool.NotifyNextWaiter();
}

std::unique_ptr<Session> SessionPools::Lease::AcquireIdleSession(int64_t revision) {
  revision_ = revision;
  std::unique_ptr<Session> idle_session;
  {
    std::vector<IdleSession> outdated_sessions;
    const MutexLock lock(pools_->mutex_);
    Pool& pool = pools_->pools_[connection_id_];
    outdated_sessions = pool.AdvanceRevision(revision);
    if (revision != pool.revision || pool.idle_sessions.empty()) return nullptr;
    idle_session = std::move(pool.idle_sessions.back().session);
    pool.idle_sessions.pop_back();
  }
  return idle_session->IsReusable() ? std::move(idle_session) : nullptr;
}

Result<SessionPools::Lease> SessionPools::AcquireLease(const Connection& connection,
                                                       size_t max_concurrency,
                                                       const Context& context) {
  MutexLock lock(mutex_);
  Pool& pool = pools_[connection.id];
  std::condition_variable_any slot_available;
  pool.waiters.push_back(&slot_available);
  const bool has_slot = slot_available.wait_until(
      lock.native(), context.stop_token, context.deadline,
      [&] { return pool.busy_count < max_concurrency && pool.waiters.front() == &slot_available; });
  pool.waiters.erase(std::ranges::find(pool.waiters, &slot_available));
  pool.NotifyNextWaiter();
  if (has_slot) {
    ++pool.busy_count;
    return Lease(this, connection.id);
  }

  Error error = context.CheckActive().error_or(Error{.code = std::string(code::kTimeout)});
  error.message +=
      Format(" The call was still queued, because connection {} has `max_concurrency` {}.",
             connection.name, max_concurrency);
  return std::unexpected(std::move(error));
}

Result<SessionPools::Lease> SessionPools::TryAcquireLease(const Connection& connection,
                                                          size_t max_concurrency) {
  const MutexLock lock(mutex_);
  Pool& pool = pools_[connection.id];
  if (pool.busy_count >= max_concurrency || !pool.waiters.empty()) {
    return MakeError(code::kLimitExceeded,
                     Format("All {} `max_concurrency` slots of connection {} are in use.",
                            max_concurrency, connection.name));
  }
  ++pool.busy_count;
  return Lease(this, connection.id);
}

Result<> SessionPools::CloseOutdatedSessions(Catalog& catalog) {
  std::vector<std::string> connection_ids;
  {
    const MutexLock lock(mutex_);
    for (const auto& [id, pool] : pools_) {
      if (pool.busy_count > 0 || !pool.idle_sessions.empty()) connection_ids.push_back(id);
    }
  }
  for (const std::string& id : connection_ids) {
    const auto connection = TRY(FindConnection(catalog, id));
    std::vector<IdleSession> outdated_sessions;
    const MutexLock lock(mutex_);
    outdated_sessions = pools_[id].AdvanceRevision(connection ? connection->revision : INT64_MAX);
  }
  return {};
}

SessionPools::SessionCounts SessionPools::GetSessionCounts() {
  const MutexLock lock(mutex_);
  SessionCounts counts;
  for (const auto& [id, pool] : pools_) {
    counts.busy_count += pool.busy_count;
    counts.idle_count += pool.idle_sessions.size();
    counts.queued_count += pool.waiters.size();
  }
  return counts;
}

void SessionPools::CloseExpiredSessions() {
  std::vector<IdleSession> expired_sessions;
  const MutexLock lock(mutex_);
  for (auto& [id, pool] : pools_) {
    while (!pool.idle_sessions.empty() &&
           Clock::now() - pool.idle_sessions.front().idle_since > kIdleSessionTtl) {
      expired_sessions.push_back(std::move(pool.idle_sessions.front()));
      pool.idle_sessions.erase(pool.idle_sessions.begin());
    }
  }
}

}  // namespace penstock

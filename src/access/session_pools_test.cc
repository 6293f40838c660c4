#include "access/session_pools.h"

#include <gtest/gtest.h>

#include <thread>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

using namespace std::chrono_literals;

struct FakeSession final : Session {
  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override {
    return ConnectionTestResult();
  }
  bool IsReusable() override { return is_reusable; }

  bool is_reusable = true;
};

class SessionPoolsTest : public CatalogFixture {
 protected:
  // Returns a lease that holds a new session at the current revision of `connection_`.
  SessionPools::Lease LeaseNewSession() {
    SessionPools::Lease lease = pools_.TryAcquireLease(connection_, 2).value();
    lease.AcquireIdleSession(connection_.revision);
    lease.session = std::make_unique<FakeSession>();
    return lease;
  }

  // Adds an idle session to the pool, which keeps ownership of it.
  FakeSession* AddIdleSession() {
    auto session = std::make_unique<FakeSession>();
    FakeSession* pooled_session = session.get();
    LeaseNewSession().session = std::move(session);
    return pooled_session;
  }

  std::unique_ptr<Session> AcquireIdleSession() {
    return pools_.TryAcquireLease(connection_, 2).value().AcquireIdleSession(connection_.revision);
  }

  void WaitUntilQueued(size_t queued_count) {
    const Context context = Context().WithTimeout(30s);
    while (pools_.GetSessionCounts().queued_count != queued_count) Sleep(1ms, context).value();
  }

  Connection connection_ = AddConnection({.name = "shop", .owner = "alice"});
  SessionPools pools_;
};

TEST_F(SessionPoolsTest, ReusesIdleSessionOfSameRevision) {
  const Session* idle_session = AddIdleSession();
  EXPECT_EQ(AcquireIdleSession().get(), idle_session);
}

TEST_F(SessionPoolsTest, DiscardsIdleSessionOfEarlierRevision) {
  AddIdleSession();
  ++connection_.revision;
  EXPECT_EQ(AcquireIdleSession(), nullptr);
  EXPECT_EQ(pools_.GetSessionCounts().idle_count, 0);
}

TEST_F(SessionPoolsTest, DiscardsSessionThatBecameUnusableWhileIdle) {
  AddIdleSession()->is_reusable = false;
  EXPECT_EQ(AcquireIdleSession(), nullptr);
}

TEST_F(SessionPoolsTest, ClosesIdleAndBusySessionsOfRemovedConnection) {
  {
    const SessionPools::Lease busy_lease = LeaseNewSession();
    AddIdleSession();
    pools_.CloseOutdatedSessions(catalog_).value();
    ASSERT_EQ(pools_.GetSessionCounts().idle_count, 1);
    DeleteConnection(catalog_, connection_.id).value();
    pools_.CloseOutdatedSessions(catalog_).value();
  }
  EXPECT_EQ(pools_.GetSessionCounts().idle_count, 0);
}

TEST_F(SessionPoolsTest, LimitsConcurrencyForEachConnection) {
  const auto lease = pools_.TryAcquireLease(connection_, 1);
  EXPECT_EQ(GetOutcome(pools_.TryAcquireLease(connection_, 1)), code::kLimitExceeded);
  EXPECT_EQ(GetOutcome(pools_.AcquireLease(connection_, 1, Context().WithTimeout(1ms))),
            code::kTimeout);
  EXPECT_TRUE(pools_.TryAcquireLease({.id = "conn.other"}, 1));
}

TEST_F(SessionPoolsTest, GrantsSlotsInArrivalOrderAndSkipsCancelledWaiter) {
  std::vector<size_t> grant_order;
  std::vector<std::jthread> waiters;
  {
    const auto lease = pools_.TryAcquireLease(connection_, 1);
    for (size_t index = 0; index < 4; ++index) {
      waiters.emplace_back([&, index](const std::stop_token& stop_token) {
        // The single slot serializes the writes to `grant_order`.
        if (const auto waiter_lease =
                pools_.AcquireLease(connection_, 1, {.stop_token = stop_token})) {
          grant_order.push_back(index);
        }
      });
      WaitUntilQueued(index + 1);
    }
    waiters.front().request_stop();
    WaitUntilQueued(3);
  }
  for (std::jthread& waiter : waiters) waiter.join();
  EXPECT_EQ(grant_order, (std::vector<size_t>{1, 2, 3}));
}

}  // namespace
}  // namespace penstock

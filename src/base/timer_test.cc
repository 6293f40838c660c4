#include "base/timer.h"

#include <gtest/gtest.h>

#include <atomic>
#include <list>
#include <semaphore>
#include <thread>

namespace penstock {
namespace {

using namespace std::chrono_literals;

constexpr auto kTimeout = 10s;

void BlockUntilStopped(const std::stop_token& stop_token) {
  std::ignore = Sleep(1h, {.stop_token = stop_token});
}

TEST(Timer, RunsOnceAtTheEarliestScheduledTime) {
  std::counting_semaphore<> runs(0);
  Timer timer("A test timer", [&](const std::stop_token&) { runs.release(); });
  const auto start_time = Clock::now();
  timer.Schedule(1h);
  timer.Schedule(200ms);
  timer.Schedule(1h);
  ASSERT_TRUE(runs.try_acquire_for(kTimeout));
  EXPECT_GE(Clock::now() - start_time, 200ms);
  EXPECT_FALSE(runs.try_acquire_for(300ms));
}

TEST(Timer, RepeatsAfterAnException) {
  std::counting_semaphore<> runs(0);
  const Timer timer("A test timer", 1ms, [&](const std::stop_token&) {
    runs.release();
    throw std::runtime_error("expected by the test");
  });
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(runs.try_acquire_for(kTimeout));
}

TEST(Timer, RunsThatTheCallbackSchedulesDoNotOverlap) {
  std::counting_semaphore<> runs(0);
  std::atomic<int> running_count = 0;
  Timer timer("A test timer", [&](const std::stop_token&) {
    EXPECT_EQ(++running_count, 1);
    timer.Schedule(0s);
    std::this_thread::sleep_for(10ms);
    --running_count;
    runs.release();
  });
  timer.Schedule(0s);
  for (int i = 0; i < 5; ++i) ASSERT_TRUE(runs.try_acquire_for(kTimeout));
}

TEST(Timer, BlockedCallbacksDoNotDelayAnotherTimer) {
  std::counting_semaphore<> runs(0);
  std::list<Timer> blocked_timers;
  for (int i = 0; i < 8; ++i) {
    blocked_timers.emplace_back("A blocked timer", 1ms, [&](const std::stop_token& stop_token) {
      runs.release();
      BlockUntilStopped(stop_token);
    });
  }
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(runs.try_acquire_for(kTimeout));
  const Timer timer("A test timer", 1ms, [&](const std::stop_token&) { runs.release(); });
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(runs.try_acquire_for(kTimeout));
}

TEST(Timer, DestructorStopsAndWaitsForTheCallback) {
  std::counting_semaphore<> runs(0);
  std::atomic<int> finished_count = 0;
  {
    const Timer timer("A test timer", 1ms, [&](const std::stop_token& stop_token) {
      runs.release();
      BlockUntilStopped(stop_token);
      std::this_thread::sleep_for(50ms);
      ++finished_count;
    });
    ASSERT_TRUE(runs.try_acquire_for(kTimeout));
  }
  EXPECT_EQ(finished_count, 1);
  EXPECT_FALSE(runs.try_acquire_for(50ms));
}

TEST(Timer, DestructorCancelsAScheduledRun) {
  std::counting_semaphore<> runs(0);
  Timer("A test timer", [&](const std::stop_token&) { runs.release(); }).Schedule(200ms);
  EXPECT_FALSE(runs.try_acquire_for(400ms));
}

}  // namespace
}  // namespace penstock

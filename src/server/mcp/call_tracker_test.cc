#include "server/mcp/call_tracker.h"

#include <gtest/gtest.h>

namespace penstock::mcp {
namespace {

TEST(CallTracker, RejectsCallsAboveRateLimitUntilNextMinute) {
  CallTracker tracker;
  const auto start = Clock::now();
  for (size_t call = 0; call < kMaxCallsPerMinute; ++call)
    ASSERT_TRUE(tracker.BeginCall("1", start));
  EXPECT_EQ(tracker.BeginCall("1", start + std::chrono::seconds(59)).error().code,
            code::kLimitExceeded);
  EXPECT_TRUE(tracker.BeginCall("1", start + std::chrono::seconds(60)));
}

TEST(CallTracker, CountsCallUntilHandleIsReleased) {
  CallTracker tracker;
  std::vector<CallTracker::CallHandle> handles;
  while (auto handle = tracker.BeginCall(std::to_string(handles.size())))
    handles.push_back(*handle);
  EXPECT_EQ(handles.size(), kMaxConcurrentCalls);
  tracker.CancelCall("1");
  EXPECT_FALSE(handles[0]->stop_requested());
  EXPECT_TRUE(handles[1]->stop_requested());
  handles.pop_back();
  EXPECT_TRUE(tracker.BeginCall("next"));
}

}  // namespace
}  // namespace penstock::mcp

#include "engine/protocol/messages.h"

#include <gtest/gtest.h>

namespace penstock::engine {
namespace {

using Strings = std::vector<std::string>;

template <class T>
T RoundTripRequest(const T& request) {
  return std::get<T>(DecodeRequest(ParseJson(SerializeJson(EncodeRequest(request))).value()));
}

template <class T>
T RoundTripMessage(const T& message) {
  return T::FromJson(ParseJson(SerializeJson(message.ToJson())).value());
}

TEST(Messages, QueryRequestRoundTrips) {
  const auto request = RoundTripRequest(QueryRequest{.sql = "FROM t", .is_select_only = true});
  EXPECT_EQ(request.sql, "FROM t");
  EXPECT_EQ(request.row_limit, INT64_MAX);
  EXPECT_TRUE(request.is_select_only);
  EXPECT_FALSE(request.is_traced);
  EXPECT_TRUE(RoundTripRequest(QueryRequest{.is_traced = true}).is_traced);
}

TEST(Messages, ViewSyncRequestRoundTrips) {
  const auto request = RoundTripRequest(ViewSyncRequest{
      .views = {{"orders", "r1", "SELECT 1"}}, .is_full_sync = true, .generation = 7});
  ASSERT_EQ(request.views.size(), 1);
  EXPECT_EQ(request.views[0].name, "orders");
  EXPECT_EQ(request.views[0].run_id, "r1");
  EXPECT_EQ(request.views[0].select_sql, "SELECT 1");
  EXPECT_TRUE(request.is_full_sync);
  EXPECT_EQ(request.generation, 7);
  EXPECT_TRUE(RoundTripRequest(ViewSyncRequest()).views.empty());
}

TEST(Messages, MemoryLimitRequestRoundTrips) {
  const auto request = RoundTripRequest(MemoryLimitRequest{uint64_t{1} << 40, 3});
  EXPECT_EQ(request.limit_bytes, uint64_t{1} << 40);
  EXPECT_EQ(request.sequence, 3);
}

TEST(Messages, NotificationRoundTripsWithOptionalTrace) {
  EXPECT_FALSE(RoundTripMessage(StatementNotification()).trace);
  const auto notification = RoundTripMessage(
      StatementNotification{.trace = Trace{.tables = {"orders"}}, .may_change_schema = true});
  EXPECT_EQ(notification.trace.value_or(Trace()).tables, Strings{"orders"});
  EXPECT_TRUE(notification.may_change_schema);
}

TEST(Messages, ResponsesRoundTrip) {
  EXPECT_EQ(RoundTripMessage(QueryResponse{{"a", "b"}}).warnings, (Strings{"a", "b"}));
  const auto response = RoundTripMessage(ViewSyncResponse{true, {"t"}, {"v"}});
  EXPECT_TRUE(response.is_complete);
  EXPECT_EQ(response.user_tables, Strings{"t"});
  EXPECT_EQ(response.user_views, Strings{"v"});
}

}  // namespace
}  // namespace penstock::engine

#include "services/lineage/refresher.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/mutex.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

// `report` reads `orders` and `customers`, which come from the connection `shop`.
class RefresherTest : public testing::Test, public TestWorkspace {
 protected:
  RefresherTest() {
    const penstock::Run source_run{.connection = "shop",
                                   .connection_id = AddConnection("shop", "database").id};
    const RunInput orders{"relation", "orders", AddRelation("orders", source_run)};
    const RunInput customers{"relation", "customers", AddRelation("customers", source_run)};
    AddRelation("report", {.lineage = {{orders, customers}}});
  }

  Result<api::RefreshResponse> RefreshReport(std::string_view failing_step = "") {
    Mutex mutex;
    const auto run_step = [&](const RefreshStep& step) -> Result<api::QueryResponse> {
      const MutexLock lock(mutex);
      executed_steps_.push_back(step.name);
      if (step.name == failing_step) return MakeError(code::kQueryFailed, "Syntax error.");
      return api::QueryResponse{.warnings = {"Slow."}};
    };
    return RefreshRelation(catalog, workspace, "report", run_step, {});
  }

  Strings executed_steps_;
};

TEST_F(RefresherTest, RunsEachStepOnceAfterItsDependencies) {
  const api::RefreshResponse response = RefreshReport().value();
  ASSERT_EQ(executed_steps_.size(), 3);
  EXPECT_EQ(executed_steps_.back(), "report");
  EXPECT_EQ(response.warnings, (Strings{"orders: Slow.", "customers: Slow.", "report: Slow."}));
}

TEST_F(RefresherTest, SkipsOnlyTheDependentsOfAFailedStep) {
  const Error error = RefreshReport("orders").error();
  EXPECT_EQ(error.message, "report is unchanged. orders failed on shop: Syntax error.");
  Strings statuses;
  const Json details = ParseJson(error.details).value();
  for (const Json& step : details.at("steps")) statuses.push_back(GetString(step, "status"));
  EXPECT_EQ(statuses, (Strings{"failed", "refreshed", "skipped"}));
  EXPECT_FALSE(std::ranges::contains(executed_steps_, "report"));
}

TEST_F(RefresherTest, DoesNotRunAStepOfAnUnassignedConnection) {
  SetAssignment(catalog, "conn.shop", workspace.id, false).value();
  EXPECT_EQ(RefreshReport().error().code, "refresh_failed");
  EXPECT_TRUE(executed_steps_.empty());
}

TEST_F(RefresherTest, RunsNothingIfTheLineageHasAGap) {
  AddRelation("orders", {.lineage = {.gaps = {"A file name is computed."}}});
  const Error error = RefreshReport().error();
  EXPECT_EQ(error.code, "lineage_incomplete");
  EXPECT_EQ(error.details, R"({"gaps":["orders: A file name is computed."]})");
  EXPECT_TRUE(executed_steps_.empty());
}

TEST(BuildRerunRequest, UsesTheConnectionIdAndTheCurrentQueryFile) {
  const RefreshStep step{
      .run = {.connection = "shop",
              .query_file = "connections/shop/q.sql",
              .relation_name = "old_q",
              .arguments = {{"file", "connections/old/q.sql"}, {"params", {7}}, {"timeout", 5}},
              .connection_id = "conn.1"},
      .produces_relation = true};
  const api::QueryRequest request = BuildRerunRequest(step, std::nullopt).value();
  EXPECT_EQ(request.name, "conn.1");
  EXPECT_EQ(request.file, "connections/shop/q.sql");
  EXPECT_EQ(SerializeJson(request.params), "[7]");
  EXPECT_EQ(request.options.refreshed_relation, "old_q");
  EXPECT_EQ(request.options.timeout, std::chrono::seconds(5));
  EXPECT_EQ(BuildRerunRequest(step, std::chrono::seconds(9)).value().options.timeout,
            std::chrono::seconds(9));
}

}  // namespace
}  // namespace penstock

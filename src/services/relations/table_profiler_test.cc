#include "services/relations/table_profiler.h"

#include <gtest/gtest.h>

#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

// Returns the result of the statistics query for one BIGINT column with the values 5, 5, 7 and
// NULL.
Batch MakeStatisticsBatch(int64_t index_in_group) {
  const Type integer{TypeId::kInt64};
  const Type top_values = MakeListType(
      {.id = TypeId::kStruct, .children = {integer, integer}, .names = {"value", "count"}});
  Column lists(
      MakeListType({.id = TypeId::kStruct,
                    .children = {integer, integer, integer, integer, integer, integer, top_values},
                    .names = {"index", "rows", "nulls", "distinct", "min", "max", "top"}}));
  Column& statistics = lists.child();
  for (size_t i = 0; const int64_t value : std::array<int64_t, 6>{index_in_group, 4, 1, 2, 5, 7}) {
    statistics.child(i++).Append(value);
  }
  Column& top_entries = statistics.child(6).child();
  top_entries.child(0).Append(int64_t{5});
  top_entries.child(1).Append(int64_t{2});
  for (Column* column : {&top_entries, &statistics.child(6), &statistics, &lists}) {
    column->FinishNestedValue();
  }
  Batch batch;
  batch.fields.push_back({"c0", std::move(lists)});
  return batch;
}

class TableProfilerTest : public testing::Test, public TestWorkspace {
 protected:
  TableProfilerTest() { AddRelation("orders", {.connection = "shop", .row_count = 4}); }

  Result<api::ProfileResponse> ProfileOrders(Batch statistics) {
    engine_.results.emplace_back(MakeIdBatch(0));
    engine_.results.emplace_back(std::move(statistics));
    const TableReference table = ResolveTableReference(catalog, workspace, "ORDERS").value();
    return profiler_.ProfileTable(workspace, table, 5, {});
  }

  FakeEngine engine_;
  DuckdbService duckdb_{catalog, std::ref(engine_)};
  TableProfiler profiler_{catalog, duckdb_};
};

TEST_F(TableProfilerTest, SavesTheProfileUnderTheSourceConnection) {
  const api::ProfileResponse response = ProfileOrders(MakeStatisticsBatch(0)).value();
  EXPECT_EQ(response.profile.row_count, 4);
  EXPECT_EQ(response.artifact_path, "connections/shop/profile/orders.json");
  const Json artifact = ParseJson(ReadWorkspaceFile(response.artifact_path)).value();
  EXPECT_EQ(SerializeJson(artifact.at("columns")),
            R"([{"name":"id","type":"BIGINT","null_count":1,"distinct_count":2,"min":5,"max":7,)"
            R"("top_values":[{"value":5,"count":2}]}])");
}

TEST_F(TableProfilerTest, RejectsAMalformedEngineResult) {
  EXPECT_EQ(ProfileOrders(MakeIdBatch(1)).error().code, code::kQueryFailed);
  EXPECT_EQ(ProfileOrders(MakeStatisticsBatch(1)).error().code, code::kQueryFailed);
}

TEST_F(TableProfilerTest, FailsIfTheRelationIsReplacedDuringTheProfile) {
  engine_.on_query = [&](const EngineRequest& /*request*/) { AddRelation("orders"); };
  EXPECT_EQ(ProfileOrders(MakeStatisticsBatch(0)).error().message,
            "orders was replaced while it was profiled.");
}

}  // namespace
}  // namespace penstock

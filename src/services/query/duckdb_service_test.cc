#include "services/query/duckdb_service.h"

#include <gtest/gtest.h>

#include "results/table_buffer.h"
#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class DuckdbServiceTest : public testing::Test, public TestWorkspace {
 protected:
  Result<QueryOutcome> ExecuteQuery(std::string sql, Json params) {
    TableBuffer rows;
    return duckdb_.ExecuteQuery(workspace, {.sql = std::move(sql), .params = std::move(params)},
                                rows, {});
  }

  FakeEngine engine_;
  DuckdbService duckdb_{catalog, std::ref(engine_)};
};

TEST_F(DuckdbServiceTest, InlinesPositionalParametersInEveryStatement) {
  engine_.results.emplace_back(MakeIdBatch(0));
  ASSERT_TRUE(ExecuteQuery("SELECT $1, '$1'; SELECT $2", Json::array({"it's", "b"})));
  EXPECT_EQ(engine_.requests.at(0).sql, "SELECT  'it''s' , '$1'; SELECT  'b' ");
}

TEST_F(DuckdbServiceTest, RejectsAWrongParameterCountBeforeExecution) {
  EXPECT_EQ(ExecuteQuery("SELECT ?", Json::array({1, 2})).error().code, code::kInvalidInput);
  EXPECT_EQ(ExecuteQuery("SELECT $2", Json::array({1})).error().code, code::kInvalidInput);
  EXPECT_TRUE(engine_.requests.empty());
}

TEST_F(DuckdbServiceTest, ListsOnlyTheViewInTheMainSchemaAsARelation) {
  AddRelation("orders", {.connection = "shop", .query_file = "q.sql", .row_count = 7});
  engine_.results.emplace_back(
      MakeTextBatch({"schema", "name", "kind", "size", "comment"},
                    {{"main", "orders", "view", "", ""}, {"staging", "orders", "view", "", ""}}));
  const auto tables = duckdb_.ListTables(workspace, {}, {}).value();
  EXPECT_EQ(tables.at(0).kind, "relation");
  EXPECT_EQ(tables.at(0).row_estimate, 7);
  EXPECT_EQ(tables.at(0).comment, "From shop, by q.sql");
  EXPECT_EQ(tables.at(1).kind, "view");
}

}  // namespace
}  // namespace penstock

#include "services/relations/run_row_reader.h"

#include <gtest/gtest.h>

#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class RunRowReaderTest : public testing::Test, public TestWorkspace {
 protected:
  std::optional<api::RunRowPage> ReadPage(const api::RunRowsRequest& request) {
    return reader_.ReadPage(workspace, request, {}).value();
  }

  FakeEngine engine_;
  DuckdbService duckdb_{catalog, std::ref(engine_)};
  RunRowReader reader_{catalog, duckdb_};
};

TEST_F(RunRowReaderTest, PaginatesInlineRowsWithoutRounding) {
  AddRun(
      catalog,
      {.id = "a", .workspace_id = workspace.id, .inline_rows = R"([{"n":1},{"n":2.50},{"n":3}])"})
      .value();
  const api::RunRowPage page = ReadPage({.run_id = "a", .offset = 1, .limit = 1}).value();
  EXPECT_EQ(SerializeJson(page.rows), R"([{"n":2.50}])");
  EXPECT_EQ(page.total, 3);
}

TEST_F(RunRowReaderTest, QueriesOnePageOfACurrentRelation) {
  const std::string run_id = AddRelation("orders", {.row_count = 9});
  engine_.results.emplace_back(MakeIdBatch(2));
  EXPECT_EQ(ReadPage({.run_id = run_id, .offset = 4, .limit = 2}).value().total, 9);
  EXPECT_EQ(engine_.requests.at(0).sql, R"(SELECT * FROM "orders" LIMIT 2 OFFSET 4)");
}

TEST_F(RunRowReaderTest, DiscardsRowsIfTheRelationIsReplacedDuringTheQuery) {
  const std::string run_id = AddRelation("orders");
  engine_.results.emplace_back(MakeIdBatch(2));
  engine_.on_query = [&](const EngineRequest& /*request*/) { AddRelation("orders"); };
  EXPECT_FALSE(ReadPage({.run_id = run_id}));
  EXPECT_EQ(engine_.requests.size(), 1);
}

}  // namespace
}  // namespace penstock

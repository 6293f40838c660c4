#include "services/query/bounded_query_runner.h"

#include <gtest/gtest.h>

#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

class BoundedQueryRunnerTest : public testing::Test, public TestWorkspace {
 protected:
  BoundedQueryRunnerTest() { AddConnection("shop", "database"); }

  api::DbResponse QueryRows(Batch rows, std::optional<int64_t> limit = std::nullopt) {
    GetFakeSource().make_rows = [&] { return std::move(rows); };
    return runner_.RunRequest(call, {.connection_id = "shop", .sql = "SELECT 1", .limit = limit})
        .value();
  }

  FakeEngine engine_;
  search::Index index_{data_directory.root};
  SearchIndexer indexer_{catalog, index_};
  NameSuggester suggester_{catalog, index_, indexer_, authorizer};
  DuckdbService duckdb_{catalog, std::ref(engine_)};
  BoundedQueryRunner runner_{catalog, authorizer, duckdb_, suggester_};
};

TEST_F(BoundedQueryRunnerTest, ReturnsAndRecordsTheRowsUpToTheLimit) {
  const api::DbResponse response = QueryRows(MakeIdBatch(3), 2);
  EXPECT_EQ(SerializeJson(response.columns), R"([{"name":"id","type":"BIGINT"}])");
  EXPECT_EQ(SerializeJson(response.rows), R"([{"id":1},{"id":2}])");
  EXPECT_TRUE(response.truncated);
  EXPECT_EQ(response.spill_path, std::nullopt);
  EXPECT_EQ(call.audit.row_count, 2);
  catalog.FlushDeferredWrites();
  EXPECT_EQ(FindRun(catalog, response.call_id).value().value().inline_rows,
            R"([{"id":1},{"id":2}])");
  EXPECT_FALSE(QueryRows(MakeIdBatch(2), 2).truncated);
}

TEST_F(BoundedQueryRunnerTest, SpillsALongCellUnmodified) {
  const std::string long_value(1001, 'x');
  const api::DbResponse response =
      QueryRows(MakeTextBatch({"note"}, {{long_value}, {""}, {"a,\"b\""}}));
  EXPECT_TRUE(SerializeJson(response.rows).contains("from 1001 bytes"));
  EXPECT_EQ(ReadWorkspaceFile(response.spill_path.value()),
            "note\n" + long_value + "\n\"\"\n\"a,\"\"b\"\"\"\n");
}

TEST_F(BoundedQueryRunnerTest, AllowsALargerReplyWithAnExplicitLimit) {
  const std::vector rows(20, Strings{std::string(900, 'x')});
  EXPECT_EQ(QueryRows(MakeTextBatch({"note"}, rows)).returned_rows, 7);
  EXPECT_FALSE(QueryRows(MakeTextBatch({"note"}, rows), 20).truncated);
}

TEST_F(BoundedQueryRunnerTest, ClampsTheLimitAndRestrictsDuckdbToSelect) {
  engine_.results.emplace_back(MakeIdBatch(0));
  const auto response =
      runner_.RunRequest(call, {.connection_id = "DUCKDB", .sql = "FROM t", .limit = 5000}).value();
  EXPECT_EQ(response.warnings, Strings{"`limit` was lowered to its maximum, 2000."});
  EXPECT_EQ(engine_.requests.at(0).row_limit, 2001);
  EXPECT_TRUE(engine_.requests.at(0).select_only);
}

TEST_F(BoundedQueryRunnerTest, RejectsOtherStatementsAndRecordsTheFailure) {
  EXPECT_EQ(runner_.RunRequest(call, {.connection_id = "shop", .sql = "SHOW x"}).error().code,
            code::kReadOnlyViolation);
  EXPECT_TRUE(GetFakeSource().executed_queries.empty());
  EXPECT_EQ(ListRecordedRuns().at(0).outcome, code::kReadOnlyViolation);
}

TEST_F(BoundedQueryRunnerTest, InspectsWithOnlyTheSchemaGrant) {
  AddConnection("crm", "database", Strings{"schema"});
  GetFakeSource().tables = {
      {.name = "users", .columns = {{.name = "id", .type = "int", .primary_key = true}}}};
  const auto response =
      runner_.RunRequest(call, {.operation = api::DbOperation::kInspect, .connection_id = "crm"});
  EXPECT_EQ(SerializeJson(response.value().rows),
            R"([{"schema":null,"table":"users","column":"id","type":"int","nullable":true,)"
            R"("key":"primary","comment":null}])");
  EXPECT_EQ(runner_.RunRequest(call, {.connection_id = "crm", .sql = "SELECT 1"}).error().code,
            code::kCapabilityDenied);
}

}  // namespace
}  // namespace penstock

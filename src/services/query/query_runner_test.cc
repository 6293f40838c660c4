#include "services/query/query_runner.h"

#include <gtest/gtest.h>

#include "api/codec.h"
#include "services/files/spill_cache.h"
#include "services/query/cloud_service.h"
#include "services/query/query_response.h"
#include "services/testing/fake_engine.h"
#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

class QueryRunnerTest : public testing::Test, public TestWorkspace {
 protected:
  QueryRunnerTest() {
    WriteWorkspaceFile("orders.sql", "SELECT id FROM orders");
    GetFakeSource().make_rows = [] { return MakeIdBatch(12); };
  }

  Result<api::QueryResponse> RunQuery(const api::QueryRequest& request) {
    return runner_.RunQuery(call, request, GetPreviewLimits(request.options))
        .transform(BuildQueryResponse);
  }

  api::QueryResponse QueryOrders(api::ResultOptions options = {}) {
    return RunQuery({.name = "shop", .file = "orders.sql", .options = std::move(options)}).value();
  }

  api::DataQueryResponse RunDataQuery(const api::DataQueryRequest& request) {
    const api::QueryRequest query{.name = "shop", .file = "orders.sql"};
    return BuildDataQueryResponse(runner_.RunQuery(call, query, GetPreviewLimits(request)).value(),
                                  request);
  }

  Connection shop_ = AddConnection("shop", "database");
  FakeEngine engine_;
  int publish_count_ = 0;
  search::Index index_{data_directory.root};
  SearchIndexer indexer_{catalog, index_};
  NameSuggester suggester_{catalog, index_, indexer_, authorizer};
  DuckdbService duckdb_{catalog, std::ref(engine_)};
  StorageQueryService storage_{authorizer, duckdb_};
  ResultMaterializer materializer_{catalog, result_store,
                                   [this](const Workspace& /*workspace*/) { ++publish_count_; }};
  QueryRunner runner_{authorizer, duckdb_, storage_, suggester_, materializer_};
};

TEST_F(QueryRunnerTest, StoresEveryRowAndPreviewsTen) {
  const api::QueryResponse response = QueryOrders();
  EXPECT_EQ(response.result.relation_name, "shop_orders");
  EXPECT_EQ(response.result.row_count, 12);
  EXPECT_EQ(ParseJson(response.preview).value().size(), 10);
  EXPECT_EQ(response.next_actions.size(), 1);
  EXPECT_EQ(publish_count_, 1);
  EXPECT_EQ(call.audit.row_count, 12);
  EXPECT_EQ(call.audit.detail, "orders.sql");
}

TEST_F(QueryRunnerTest, IncludesAllRowsWithoutAPreview) {
  const api::QueryResponse response = QueryOrders({.sample_rows = 0, .include_results = true});
  EXPECT_EQ(response.preview, "[]");
  EXPECT_EQ(ParseJson(response.data.value()).value().size(), 12);
  EXPECT_TRUE(response.next_actions.empty());
}

TEST_F(QueryRunnerTest, ReusesAResultUntilTheConnectionChanges) {
  const api::QueryResponse original = QueryOrders();
  const api::QueryResponse reused = QueryOrders({.max_age = "1h"});
  EXPECT_TRUE(reused.is_reused);
  EXPECT_EQ(reused.preview, original.preview);
  EXPECT_EQ(call.audit.run_id, original.result.run_id);
  EXPECT_EQ(GetFakeSource().executed_queries.size(), 1);

  SaveConnection(catalog, shop_).value();
  EXPECT_FALSE(QueryOrders({.max_age = "1h"}).is_reused);
}

TEST_F(QueryRunnerTest, RecordsAFailedRunAndKeepsTheRelation) {
  const std::string run_id = QueryOrders().result.run_id;
  GetFakeSource().query_error = Error{.code = "query_failed", .message = "Syntax error."};
  EXPECT_FALSE(RunQuery({.name = "shop", .file = "orders.sql"}));
  EXPECT_EQ(FindRelation(catalog, workspace.id, "shop_orders").value().value().run_id, run_id);
  EXPECT_TRUE(std::ranges::contains(ListRecordedRuns(), "query_failed", &penstock::Run::outcome));
  EXPECT_EQ(publish_count_, 1);
}

TEST_F(QueryRunnerTest, RecordsTheArgumentsAndInputsOfADuckdbQuery) {
  WriteWorkspaceFile("total.sql", "SELECT {{ n }} FROM shop_orders");
  engine_.results.emplace_back(MakeIdBatch(1));
  engine_.on_query = [](const EngineRequest& request) {
    request.on_statement({.tables = {"shop_orders"}}, {{"shop_orders", "run1"}});
  };
  ASSERT_TRUE(
      RunQuery({.name = "duckdb",
                .file = "total.sql",
                .params_json = R"({"n": 2})",
                .options = {.relation_name = "total", .timeout = std::chrono::seconds(5)}}));
  const penstock::Run run = ListRecordedRuns().at(0);
  EXPECT_EQ(run.arguments,
            ParseJson(R"({"file":"total.sql","params":{"n":2},"as":"total","timeout":5})").value());
  EXPECT_EQ(run.lineage.inputs, (std::vector<RunInput>{{"relation", "shop_orders", "run1"}}));
}

TEST_F(QueryRunnerTest, FitsDataQueryRowsInTheDefaultReply) {
  // These characters would end a record early if the truncation ignored strings or escapes.
  const std::string value = R"(}"},{\)" + std::string(90, 'x') + "\\";
  GetFakeSource().make_rows = [&] {
    return MakeTextBatch({"note"}, std::vector(200, Strings{value}));
  };
  const api::DataQueryResponse response = RunDataQuery({});
  const std::string rows_json = SerializeJson(response.rows);
  const Json rows = ParseJson(rows_json).value();
  EXPECT_TRUE(response.truncated);
  ASSERT_EQ(rows.size(), response.returned_rows);
  EXPECT_EQ(GetString(rows.back(), "note"), value);
  const size_t byte_count = api::Serialize(response.header).size() + rows_json.size();
  EXPECT_LE(byte_count, kDefaultReplyBytes);
  EXPECT_GT(byte_count + SerializeJson(rows.back()).size() + 1, kDefaultReplyBytes);

  EXPECT_EQ(RunDataQuery({.max_rows = -1}).returned_rows, 200);
}

TEST_F(QueryRunnerTest, ReportsRemotePathsAndDeletesTheLocalCopies) {
  AddConnection("lake", "storage");
  GetFakeSource().files["sales.csv"] = "id\n1\n";
  fs::path local_path;
  engine_.on_query = [&](const EngineRequest& request) {
    const size_t begin = request.sql.find(".penstock/");
    local_path = request.sql.substr(begin, request.sql.find('\'', begin) - begin);
    EXPECT_EQ(ReadWorkspaceFile(local_path), "id\n1\n");
    engine_.results.emplace_back(
        MakeError(code::kQueryFailed, "Cannot parse /workspace/" + local_path.native()));
  };
  const Error error = RunQuery({.name = "lake", .op_json = R"({"path": "sales.csv"})"}).error();
  EXPECT_EQ(error.message, "Cannot parse sales.csv");
  EXPECT_FALSE(fs::exists(workspace.path / local_path));
}

TEST_F(QueryRunnerTest, ReadsFileColumnsOnlyWithTheGrantToQuery) {
  GetFakeSource().files["sales.csv"] = "id\n1\n";
  engine_.results.emplace_back(MakeIdBatch(1));
  const auto describe_file = [&](const Connection& connection) {
    const auto access =
        authorizer.AuthorizeAgent(call, connection.name, Permission::kDescribe).value();
    return storage_.ListTables(call, access, {.table = "sales.csv", .with_columns = true})
        .value()
        .at(0);
  };
  const TableInfo denied_table =
      describe_file(AddConnection("listing", "storage", Strings{"list", "metadata"}));
  EXPECT_TRUE(denied_table.comment.contains("Columns were not read"));
  EXPECT_TRUE(engine_.requests.empty());
  EXPECT_EQ(describe_file(AddConnection("lake", "storage")).columns.at(0).type, "BIGINT");
}

TEST_F(QueryRunnerTest, StoresACloudInventoryWithItsGaps) {
  AddConnection("aws", "cloud");
  GetFakeSource().resources = {{.id = "i-1", .tags = {{"team", "data"}}}};
  GetFakeSource().inventory_gaps = {"IAM is not listed."};
  const CloudService cloud(authorizer, materializer_);
  const api::QueryResponse response = cloud.StoreInventory(call, "aws", {}).value();
  EXPECT_EQ(response.result.relation_name, "aws_inventory");
  EXPECT_EQ(GetStrings(response.source_fields, "not_covered"), Strings{"IAM is not listed."});
  const Json row = ParseJson(response.preview).value().at(0);
  EXPECT_EQ(row.at("id"), "i-1");
  EXPECT_TRUE(row.at("region").is_null());
  EXPECT_EQ(SerializeJson(api::Encode(cloud.GetIdentity(call, "aws").value())),
            R"({"connection":"aws","provider":"cloud","account":"1234","principal":"reader",)"
            R"("region":"eu"})");
  EXPECT_EQ(cloud.GetIdentity(call, "shop").error().code, code::kCapabilityDenied);
}

}  // namespace
}  // namespace penstock

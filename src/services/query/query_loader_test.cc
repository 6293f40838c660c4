#include "services/query/query_loader.h"

#include <gtest/gtest.h>

#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class QueryLoaderTest : public testing::Test, public TestWorkspace {
 protected:
  QueryLoaderTest() {
    WriteWorkspaceFile("q.json", R"({"sql": "SELECT 1", "params": {"a": 1, "b": 2}})");
  }

  Result<LoadedQuery> LoadRequest(const api::QueryRequest& request) {
    return LoadQuery(workspace, "shop", request, {});
  }
};

TEST_F(QueryLoaderTest, OverridesTheParametersOfTheFile) {
  const LoadedQuery query =
      LoadRequest({.file = "q.json", .params_json = R"({"b": 3.10})"}).value();
  EXPECT_EQ(query.request.text, "SELECT 1");
  EXPECT_EQ(SerializeJson(query.request.params), R"({"a":1,"b":3.10})");
  EXPECT_EQ(SerializeJson(query.provenance.arguments), R"({"file":"q.json","params":{"b":3.10}})");
}

TEST_F(QueryLoaderTest, IdentifiesParametersRegardlessOfTheirOrder) {
  const auto get_identity = [&](std::string params_json) {
    return LoadRequest({.file = "q.json", .params_json = params_json})
        .value()
        .provenance.parameters;
  };
  EXPECT_EQ(get_identity(R"({"a":1,"b":2})"), get_identity(R"({"b":2,"a":1})"));
  EXPECT_NE(get_identity(R"({"a":1,"b":2})"), get_identity(R"({"a":2,"b":1})"));
}

TEST_F(QueryLoaderTest, RecordsAnInputFileInTheLineage) {
  WriteWorkspaceFile("note.txt", "hello");
  const LoadedQuery query = LoadRequest({.file = "q.json", .input_file = "note.txt"}).value();
  EXPECT_EQ(GetString(query.request.params, "input_data"), "hello");
  EXPECT_EQ(query.provenance.lineage.inputs.at(0).name, "note.txt");
}

TEST_F(QueryLoaderTest, RejectsConflictingArguments) {
  for (const api::QueryRequest& request : std::vector<api::QueryRequest>{
           {},
           {.file = "q.json", .op_json = "{}"},
           {.op_json = R"({"sql": "SELECT 1"})"},
           {.file = "q.json", .params_json = "[1]", .input_data = "x"}}) {
    EXPECT_EQ(LoadRequest(request).error().code, code::kUsage);
  }
}

TEST_F(QueryLoaderTest, SuggestsTheFileInTheQueriesDirectory) {
  WriteWorkspaceFile("connections/shop/queries/orders.sql", "SELECT 1");
  EXPECT_EQ(LoadRequest({.file = "orders.sql"}).error().next_actions.at(0),
            "connection query shop --file connections/shop/queries/orders.sql");
}

}  // namespace
}  // namespace penstock

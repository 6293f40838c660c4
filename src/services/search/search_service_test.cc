#include "services/search/search_service.h"

#include <gtest/gtest.h>

#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

class SearchServiceTest : public testing::Test, public TestWorkspace {
 protected:
  SearchServiceTest() {
    GetFakeSource().tables = {
        {.schema = "main", .name = "orders", .columns = {{.name = "revenue"}}}};
  }

  Strings SearchNames(const api::SearchRequest& request) {
    response_ = service_.Search(call, request).value();
    Strings names;
    for (const api::SearchHit& hit : response_.results) names.push_back(hit.name);
    std::ranges::sort(names);
    return names;
  }

  search::Index index_{data_directory.root};
  SearchIndexer indexer_{catalog, index_};
  SearchService service_{catalog, index_, indexer_, authorizer};
  api::SearchResponse response_;
};

TEST_F(SearchServiceTest, FindsColumnsRulesQueriesAndRelations) {
  AddConnection("shop", "database");
  WriteWorkspaceFile("RULES.md", "- Revenue excludes tax.\n- Dates are in UTC.\n");
  WriteWorkspaceFile("connections/shop/queries/total.sql", "SELECT sum(revenue) FROM orders");
  AddRelation("shop_total", {.columns = Json::array({{{"name", "revenue"}, {"type", "BIGINT"}}})});
  EXPECT_EQ(SearchNames({.text = "revenue"}),
            (Strings{"RULES.md", "connections/shop/queries/total.sql", "main.orders.revenue",
                     "shop_total"}));
  EXPECT_EQ(SearchNames({.text = "revenue", .kind = "rule"}), Strings{"RULES.md"});
  EXPECT_FALSE(response_.results[0].text.value().contains("UTC"));
}

TEST_F(SearchServiceTest, ReadsASchemaAgainOnlyForRefresh) {
  AddConnection("shop", "database");
  SearchNames({.text = "revenue"});
  SearchNames({.text = "orders"});
  EXPECT_EQ(GetFakeSource().schema_read_count, 1);
  SearchNames({.text = "orders", .refresh = true});
  EXPECT_EQ(GetFakeSource().schema_read_count, 2);
}

TEST_F(SearchServiceTest, HidesAnIndexedSchemaAfterItsGrantIsRemoved) {
  Connection connection = AddConnection("shop", "database");
  ASSERT_FALSE(SearchNames({.text = "revenue"}).empty());
  std::erase(connection.grants, "schema");
  SaveConnection(catalog, connection).value();
  EXPECT_TRUE(SearchNames({.text = "revenue", .connection = "shop"}).empty());
  EXPECT_EQ(response_.warnings,
            Strings{"shop lacks the grant `schema`, so its tables were not searched."});
}

TEST_F(SearchServiceTest, KeepsTheIndexedSchemaIfARefreshFails) {
  AddConnection("shop", "database");
  SearchNames({.text = "revenue"});
  GetFakeSource().schema_error = Error{.code = "unreachable", .message = "No route."};
  EXPECT_EQ(SearchNames({.text = "revenue", .refresh = true}), Strings{"main.orders.revenue"});
  EXPECT_TRUE(response_.warnings.at(0).ends_with("No route."));
}

TEST_F(SearchServiceTest, ReportsTruncationOnlyBeyondTheLimit) {
  WriteWorkspaceFile("RULES.md", "- Tax one.\n- Tax two.\n");
  SearchNames({.text = "tax", .limit = 2});
  EXPECT_FALSE(response_.truncated);
  EXPECT_EQ(SearchNames({.text = "tax", .limit = 1}).size(), 1);
  EXPECT_TRUE(response_.truncated);
}

TEST_F(SearchServiceTest, RejectsInvalidArguments) {
  EXPECT_EQ(service_.Search(call, {.text = "?!"}).error().code, code::kUsage);
  EXPECT_EQ(service_.Search(call, {.text = "tax", .kind = "view"}).error().code, code::kUsage);
  EXPECT_EQ(service_.Search(call, {.text = std::string(501, 'x')}).error().code,
            code::kLimitExceeded);
}

}  // namespace
}  // namespace penstock

#include "services/search/name_suggester.h"

#include <gtest/gtest.h>

#include "services/testing/fake_source.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

class NameSuggesterTest : public testing::Test, public TestWorkspace {
 protected:
  NameSuggesterTest() {
    GetFakeSource().tables = {
        {.schema = "main", .name = "orders", .columns = {{.name = "customer_id"}}},
        {.schema = "main", .name = "refunds", .columns = {{.name = "customer_id"}}}};
  }

  Error AddSuggestions(std::string sql, std::string message) {
    const auto access = authorizer.AuthorizeAgent(call, "shop", Permission::kQuery).value();
    return suggester_.AddSuggestions(call, access, {.text = std::move(sql)},
                                     {.code = "query_failed", .message = std::move(message)});
  }

  search::Index index_{data_directory.root};
  SearchIndexer indexer_{catalog, index_};
  NameSuggester suggester_{catalog, index_, indexer_, authorizer};
};

TEST_F(NameSuggesterTest, SuggestsASimilarTable) {
  AddConnection("shop", "database");
  EXPECT_EQ(AddSuggestions("FROM ordrs", "no such table: main.ordrs").next_actions,
            Strings{"Did you mean main.orders?"});
}

TEST_F(NameSuggesterTest, PrefersTheColumnsOfTheQueriedTables) {
  AddConnection("shop", "database");
  EXPECT_EQ(
      AddSuggestions("SELECT customerId FROM refunds", "no such column: customerId").next_actions,
      Strings{"Did you mean main.refunds.customer_id?"});
}

TEST_F(NameSuggesterTest, DoesNotReadTheSchemaWithoutItsGrant) {
  AddConnection("shop", "database", Strings{"sample"});
  EXPECT_TRUE(AddSuggestions("FROM ordrs", "no such table: ordrs").next_actions.empty());
  EXPECT_EQ(GetFakeSource().schema_read_count, 0);
}

TEST_F(NameSuggesterTest, ReportsATableThatIsARelation) {
  AddConnection("shop", "database");
  AddRelation("shop_totals");
  EXPECT_TRUE(AddSuggestions("FROM shop_totals", "no such table: shop_totals")
                  .message.ends_with("shop_totals is in DUCKDB, and shop cannot read it."));
}

}  // namespace
}  // namespace penstock

#include "engine/worker/views.h"

#include <gtest/gtest.h>

#include "base/format.h"

namespace penstock::engine {
namespace {

TEST(RelationViews, IgnoresRequestWithOlderGeneration) {
  const duck::Database database = duck::OpenDatabase("", {}).value();
  const duck::Connection connection = duck::Connect(database.get()).value();
  RelationViews views;
  const auto sync_and_query = [&](int generation, const std::string& run_id) {
    const ViewDefinition view = {"orders", run_id, Format("SELECT '{}'", run_id)};
    EXPECT_TRUE(views.Sync(connection.get(), {.views = {view}, .generation = generation}));
    return duck::QueryStrings(connection.get(), "FROM orders").value().at(0).at(0);
  };
  EXPECT_EQ(sync_and_query(3, "second"), "second");
  EXPECT_EQ(sync_and_query(2, "first"), "second");
  EXPECT_EQ(sync_and_query(4, "third"), "third");
}

}  // namespace
}  // namespace penstock::engine

#include "services/query/schema_snapshot.h"

#include <gtest/gtest.h>

#include "base/format.h"
#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class SchemaSnapshotTest : public testing::Test, public TestWorkspace {
 protected:
  Result<api::DescribeResponse> DescribeShop(const api::DescribeRequest& request) {
    const auto list_tables = [&](const TableFilter& filter) {
      std::vector<TableInfo> tables = tables_;
      std::erase_if(tables, [&](const TableInfo& table) {
        return !filter.table.empty() && filter.table != table.name;
      });
      return tables;
    };
    return DescribeSchema(call, request, {.connection = "shop", .list_tables = list_tables});
  }

  std::vector<TableInfo> tables_;
};

TEST_F(SchemaSnapshotTest, SavesEveryTableAndPaginatesWithoutGaps) {
  for (int i = 299; i >= 0; --i) tables_.push_back({.name = Format("table_{:03}", i)});
  const auto first_page = DescribeShop({.database = "main"}).value();
  const size_t next_offset = first_page.next_offset.value();
  EXPECT_EQ(first_page.snapshot.tables.value().size(), next_offset);
  const auto last_page = DescribeShop({.database = "main", .offset = next_offset}).value();
  EXPECT_EQ(last_page.snapshot.tables.value().front().name, Format("table_{:03}", next_offset));
  EXPECT_EQ(last_page.snapshot.tables.value().back().name, "table_299");
  EXPECT_EQ(last_page.next_offset, std::nullopt);
  EXPECT_TRUE(DescribeShop({.database = "main", .offset = 301}).value().snapshot.tables->empty());

  const auto saved_text = ReadWorkspaceFile("connections/shop/metadata/main/tables.json");
  EXPECT_EQ(ParseJson(saved_text).value().at("tables").size(), 300);
}

TEST_F(SchemaSnapshotTest, EncodesNamesAsSingleFileNames) {
  tables_ = {{.name = "a/b"}};
  EXPECT_EQ(DescribeShop({.database = "..", .table = "a/b"}).value().artifact_path,
            "/workspace/connections/shop/metadata/%2E./tables/a%2Fb.json");
}

TEST_F(SchemaSnapshotTest, SavesOneColumnPerLineForAll) {
  tables_ = {
      {.name = "t", .columns = {{.name = "a", .type = "int"}, {.name = "b", .type = "int"}}}};
  EXPECT_EQ(DescribeShop({.all = true}).value().counts.value().column_count, 2);
  EXPECT_EQ(ReadWorkspaceFile("connections/shop/metadata/schema.json"),
            R"({"connection":"shop","tables":[
  {"name":"t","kind":"table","columns":[
    {"name":"a","type":"int","nullable":true},
    {"name":"b","type":"int","nullable":true}
  ]}
]}
)");
}

TEST_F(SchemaSnapshotTest, SuggestsNamesForAnAmbiguousOrUnknownTable) {
  tables_ = {
      {.schema = "b", .name = "orders"}, {.schema = "a", .name = "orders"}, {.name = "users"}};
  EXPECT_EQ(DescribeShop({.table = "orders"}).error().next_actions.at(0),
            "Specify one of: a.orders, b.orders");
  EXPECT_EQ(DescribeShop({.table = "usrs"}).error().next_actions.at(0), "Did you mean users?");
}

}  // namespace
}  // namespace penstock

#include "catalog/runs.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "catalog/relations.h"
#include "catalog/usage.h"

namespace penstock {
namespace {

class RunTableTest : public CatalogFixture {
 protected:
  RunTableTest() {
    workspace_.quota_bytes = 0;  // Selects the lowest limit, 8 MiB for each kind.
    SaveWorkspace(catalog_, workspace_).value();
  }

  // Adds the run "run<number>" with 3 MiB of text. A non-empty `relation_name` pins it.
  void AddLargeRun(int64_t number, const std::string& relation_name = "") {
    const penstock::Run run{.id = "run" + std::to_string(number),
                            .workspace_id = workspace_.id,
                            .started_at = number,
                            .relation_name = relation_name,
                            .text = large_text_};
    AddRun(catalog_, run).value();
    if (relation_name.empty()) return;
    SaveRelation(catalog_, {.workspace_id = workspace_.id, .name = relation_name, .run_id = run.id})
        .value();
  }

  bool HasRun(std::string_view id) { return FindRun(catalog_, id).value().has_value(); }

  const std::string large_text_ = std::string(3 << 20, 'x');
  Workspace workspace_ = AddWorkspace("main", "alice");
};

TEST_F(RunTableTest, EvictsOldestHistoryButNotPinnedRuns) {
  AddLargeRun(1, "orders");
  for (int64_t number = 2; number <= 4; ++number) AddLargeRun(number);
  EXPECT_TRUE(HasRun("run1"));
  EXPECT_FALSE(HasRun("run2"));
  EXPECT_TRUE(HasRun("run3"));
  EXPECT_EQ(GetCatalogUsage(catalog_, workspace_.id, "history").value().row_count, 2);
}

TEST_F(RunTableTest, TruncatesPinnedTextAboveLimitAndKeepsDigest) {
  for (int64_t number = 1; number <= 3; ++number)
    AddLargeRun(number, "orders" + std::to_string(number));
  EXPECT_EQ(FindRun(catalog_, "run2").value().value().text.size(), large_text_.size());
  const penstock::Run truncated_run = FindRun(catalog_, "run3").value().value();
  EXPECT_LT(truncated_run.text.size(), large_text_.size());
  EXPECT_EQ(GetTextDigest(truncated_run), ComputeTextDigest(large_text_));
}

TEST_F(RunTableTest, UnpinsRunWhenRelationIsDeleted) {
  AddLargeRun(1, "orders");
  DeleteRunsBefore(catalog_, 100).value();
  ASSERT_TRUE(HasRun("run1"));
  DeleteRelation(catalog_, workspace_.id, "orders").value();
  DeleteRunsBefore(catalog_, 100).value();
  EXPECT_FALSE(HasRun("run1"));
}

}  // namespace
}  // namespace penstock

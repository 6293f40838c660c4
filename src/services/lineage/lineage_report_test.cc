#include "services/lineage/lineage_report.h"

#include <gtest/gtest.h>

#include "services/lineage/file_stamp.h"
#include "services/lineage/relation_lookup.h"
#include "services/testing/test_workspace.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

using Strings = std::vector<std::string>;

class LineageReportTest : public testing::Test, public TestWorkspace {
 protected:
  api::LineageResponse GetLineage(std::string_view name) {
    return DescribeLineage(catalog, workspace, name, {}).value();
  }
};

TEST_F(LineageReportTest, PropagatesStalenessFromAChangedFile) {
  WriteWorkspaceFile("data/a.csv", "id\n1\n");
  const std::string stamp = ComputeFileStamp(OpenWorkspace(workspace).value(), "data/*.csv");
  const std::string base_id = AddRelation("base", {.lineage = {{{"file", "data/*.csv", stamp}}}});
  AddRelation("report", {.lineage = {{{"relation", "base", base_id}}}});
  EXPECT_FALSE(GetLineage("report").stale);

  WriteWorkspaceFile("data/b.csv", "id\n2\n");
  const api::LineageResponse lineage = GetLineage("report");
  EXPECT_EQ(lineage.tree.node.stale_reasons, Strings{"Its input base is stale."});
  EXPECT_EQ(lineage.tree.inputs.at(0).node.stale_reasons,
            Strings{"The file data/*.csv has changed."});
  EXPECT_EQ(lineage.next_actions, Strings{"connection refresh report"});
}

TEST_F(LineageReportTest, ReportsAnEditedQueryFileAsStale) {
  WriteWorkspaceFile("q.sql", "SELECT 1");
  AddRelation("report", {.query_file = "q.sql", .text = "SELECT 1"});
  EXPECT_FALSE(GetLineage("report").stale);
  WriteWorkspaceFile("q.sql", "SELECT 2");
  EXPECT_EQ(GetLineage("report").tree.node.stale_reasons, Strings{"Its query file has changed."});
}

TEST_F(LineageReportTest, ReportsACycleAsAGap) {
  const std::string first_id = AddRelation("totals");
  AddRelation("totals", {.lineage = {{{"relation", "totals", first_id}}}});
  const api::LineageResponse lineage = GetLineage("totals");
  EXPECT_FALSE(lineage.complete);
  EXPECT_EQ(lineage.gaps, Strings{"totals: It reads totals, which depends on it (a cycle)."});
  EXPECT_TRUE(lineage.tree.inputs.empty());
  EXPECT_TRUE(lineage.next_actions.empty());
}

TEST_F(LineageReportTest, ExpandsASharedInputOnce) {
  const RunInput source{"relation", "source", AddRelation("source")};
  const RunInput shared{"relation", "shared", AddRelation("shared", {.lineage = {{source}}})};
  const RunInput middle{"relation", "middle", AddRelation("middle", {.lineage = {{shared}}})};
  AddRelation("top", {.lineage = {{shared, middle}}});

  const api::LineageTree tree = GetLineage("top").tree;
  EXPECT_EQ(tree.inputs.at(0).inputs.size(), 1);
  const api::LineageTree& repetition = tree.inputs.at(1).inputs.at(0);
  EXPECT_TRUE(repetition.repeated);
  EXPECT_TRUE(repetition.inputs.empty());
  EXPECT_EQ(ListDependentRelations(catalog, workspace, "SHARED").value(),
            (Strings{"middle", "top"}));
}

TEST_F(LineageReportTest, PaginatesRelationsByName) {
  for (const char* name : {"c", "a", "b"}) AddRelation(name);
  const auto page = DescribeRelations(catalog, workspace, {.limit = 1, .offset = 1}, {}).value();
  EXPECT_EQ(page.relations.at(0).node.name, "b");
  EXPECT_EQ(page.total, 3);
  EXPECT_EQ(page.used_bytes, 300);
  EXPECT_EQ(page.next_actions, Strings{"Add --offset 2 for more."});
  EXPECT_FALSE(DescribeRelations(catalog, workspace, {.offset = 2}, {}).value().truncated);
}

TEST_F(LineageReportTest, SuggestsASimilarRelationName) {
  AddRelation("orders");
  const Error error = DescribeLineage(catalog, workspace, "ordrs", {}).error();
  EXPECT_EQ(error.code, code::kNotFound);
  EXPECT_EQ(error.next_actions, Strings{"Did you mean orders?"});
}

}  // namespace
}  // namespace penstock

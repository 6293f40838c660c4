#include "services/lineage/lineage_recorder.h"

#include <gtest/gtest.h>

#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class LineageRecorderTest : public testing::Test, public TestWorkspace {
 protected:
  // `EngineManager` adds the tables and views to the catalog. The recorder only updates them.
  LineageRecorderTest() {
    std::vector<UserObject> objects = {{"recent", "view"}};
    for (const char* name : {"first", "second", "committed", "uncommitted"}) {
      objects.push_back({name, "table"});
    }
    SetUserTables(catalog, workspace.id, objects).value();
  }

  Lineage RecordQuery(const std::vector<engine::Trace>& statements, bool succeeded = true) {
    LineageRecorder recorder(catalog, workspace);
    for (const engine::Trace& trace : statements) {
      recorder.ObserveStatement(trace, {{"orders", "run1"}});
    }
    return recorder.Finish(succeeded, "run2").value();
  }

  bool IsAttributedToRun(std::string_view name) {
    return FindUserObject(catalog, workspace.id, name).value().value().run_id == "run2";
  }
};

TEST_F(LineageRecorderTest, AttributesTheInputsOfAViewToTheQueryThatReadsIt) {
  const engine::Trace create_view{.tables = {"Orders"}, .effect = {"create", "view", "recent"}};
  EXPECT_TRUE(RecordQuery({create_view}).inputs.empty());
  EXPECT_EQ(RecordQuery({{.tables = {"recent"}}}).inputs,
            (std::vector<RunInput>{{"relation", "orders", "run1"}}));
}

TEST_F(LineageRecorderTest, IgnoresTheFailedLastStatement) {
  RecordQuery({{.effect = {"create", "table", "first"}}, {.effect = {"create", "table", "second"}}},
              /*succeeded=*/false);
  EXPECT_TRUE(IsAttributedToRun("first"));
  EXPECT_FALSE(IsAttributedToRun("second"));
}

TEST_F(LineageRecorderTest, DiscardsAnUncommittedTransaction) {
  RecordQuery({{.effect = {"begin"}},
               {.effect = {"create", "table", "committed"}},
               {.effect = {"commit"}},
               {.effect = {"begin"}},
               {.effect = {"create", "table", "uncommitted"}}});
  EXPECT_TRUE(IsAttributedToRun("committed"));
  EXPECT_FALSE(IsAttributedToRun("uncommitted"));
}

TEST_F(LineageRecorderTest, ReportsAGapOnlyForAChangeToAnExistingTable) {
  const engine::Trace insert{.effect = {"change", "table", "log"}};
  EXPECT_TRUE(RecordQuery({{.effect = {"create", "table", "log"}}, insert}).gaps.empty());
  EXPECT_EQ(RecordQuery({insert}).gaps.size(), 1);
}

}  // namespace
}  // namespace penstock

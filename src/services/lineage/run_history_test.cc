#include "services/lineage/run_history.h"

#include <gtest/gtest.h>

#include "services/testing/test_workspace.h"

namespace penstock {
namespace {

class RunHistoryTest : public testing::Test, public TestWorkspace {
 protected:
  void RecordQuery(std::string run_id, std::string text, const Error* failure = nullptr) {
    penstock::Run run = BeginRun(caller, std::move(run_id), "db", "shop");
    run.text = std::move(text);
    RecordRun(catalog, std::move(run), failure);
    catalog.FlushDeferredWrites();
  }
};

TEST_F(RunHistoryTest, PaginatesFromTheNewestRun) {
  for (const char* run_id : {"a", "b", "c"}) RecordQuery(run_id, "SELECT 1");
  const api::RunPage first_page = ListRunPage(catalog, workspace, {.limit = 2}).value();
  EXPECT_EQ(first_page.runs.at(0).run_id, "c");
  EXPECT_EQ(first_page.next_actions, std::vector<std::string>{"Add --before b for more."});
  const api::RunPage last_page =
      ListRunPage(catalog, workspace, {.limit = 1, .before = "b"}).value();
  EXPECT_EQ(last_page.runs.at(0).run_id, "a");
  EXPECT_FALSE(last_page.truncated);
}

TEST_F(RunHistoryTest, TruncatesTheTextOnlyInAList) {
  RecordQuery("a", std::string(501, 'x'));
  const api::RunInfo listed_run = ListRunPage(catalog, workspace, {}).value().runs.at(0);
  EXPECT_EQ(listed_run.text.size(), 500);
  EXPECT_TRUE(listed_run.text_truncated);
  const api::RunDetails details = DescribeRun(RequireRun(catalog, workspace, "a").value());
  EXPECT_EQ(details.info.text.size(), 501);
  EXPECT_FALSE(details.info.text_truncated);
}

TEST_F(RunHistoryTest, ReportsAMessageInsteadOfARowCountForAFailure) {
  const Error failure{.code = "query_failed", .message = "Syntax error."};
  RecordQuery("a", "SELEC", &failure);
  RecordQuery("b", "SELECT 1");
  const api::RunPage page = ListRunPage(catalog, workspace, {.failed = true}).value();
  ASSERT_EQ(page.count, 1);
  EXPECT_EQ(page.runs[0].message, "Syntax error.");
  EXPECT_EQ(page.runs[0].row_count, std::nullopt);
}

TEST_F(RunHistoryTest, HidesTheRunsOfOtherWorkspaces) {
  RecordQuery("a", "SELECT 1");
  EXPECT_EQ(RequireRun(catalog, {.id = "ws.other"}, "a").error().code, code::kNotFound);
}

}  // namespace
}  // namespace penstock

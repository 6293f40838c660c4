#include "services/diagnostics/audit_search.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class AuditSearchTest : public CatalogFixture {
 protected:
  void AddRecord(AuditRecord record) { audit_log_.AddRecord(record).value(); }
  Result<api::AuditResponse> SearchAs(std::string_view user, const api::AuditRequest& request) {
    return SearchAuditLog(catalog_, audit_log_, {.user = GetUser(user)}, request);
  }

  AuditLog audit_log_{catalog_};
};

TEST_F(AuditSearchTest, ShowsMemberOnlyOwnCallsAndCallsInOwnWorkspaces) {
  const std::string member_id = GetUser("alice").id;
  AddRecord({.user_id = member_id});
  AddRecord({.user_id = GetUser("admin").id, .owner_id = member_id});
  AddRecord({.user = "alice", .user_id = "usr.removed"});
  EXPECT_EQ(SearchAs("alice", {}).value().count, 2);
  EXPECT_EQ(SearchAs("admin", {}).value().count, 3);
  EXPECT_EQ(GetOutcome(SearchAs("alice", {.user = "bob"})), code::kForbidden);
}

TEST_F(AuditSearchTest, LetsOnlyAdminFilterByRemovedWorkspace) {
  AddRecord({.user_id = GetUser("alice").id, .workspace_id = "ws.1", .workspace = "removed"});
  EXPECT_EQ(SearchAs("admin", {.workspace = "removed"}).value().count, 1);
  EXPECT_EQ(GetOutcome(SearchAs("alice", {.workspace = "removed"})), code::kUnknownWorkspace);
  EXPECT_EQ(GetOutcome(SearchAs("admin", {.workspace = "misspelt"})), code::kUnknownWorkspace);
}

TEST_F(AuditSearchTest, PaginatesNewestFirst) {
  for (const char* detail : {"first", "second", "third"}) AddRecord({.detail = detail});
  const api::AuditResponse first_page = SearchAs("admin", {.limit = 2}).value();
  EXPECT_EQ(first_page.records.at(0).detail, "third");
  const api::AuditResponse last_page =
      SearchAs("admin", {.limit = 2, .before = first_page.next_before}).value();
  EXPECT_EQ(last_page.records.at(0).detail, "first");
  EXPECT_FALSE(last_page.next_before);
}

TEST_F(AuditSearchTest, FiltersByAgeInHours) {
  AddRecord({.timestamp = GetUnixMillis() - 90 * int64_t{60'000}});
  EXPECT_EQ(SearchAs("admin", {.hours = 1}).value().count, 0);
  EXPECT_EQ(SearchAs("admin", {.hours = 2}).value().count, 1);
}

}  // namespace
}  // namespace penstock

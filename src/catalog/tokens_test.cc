#include "catalog/tokens.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class TokenTableTest : public CatalogFixture {
 protected:
  TokenTableTest() {
    AddToken(catalog_,
             {.id = "tok_1", .user = "alice", .created_by = "admin", .workspace_id = workspace_.id},
             "hash")
        .value();
  }

  Workspace workspace_ = AddWorkspace("main", "alice");
};

TEST_F(TokenTableTest, AuthenticatesByHashAndRecordsUse) {
  EXPECT_FALSE(AuthenticateToken(catalog_, "tok_1").value());
  EXPECT_EQ(ListTokens(catalog_).value().at(0).last_used_at, 0);
  EXPECT_EQ(AuthenticateToken(catalog_, "hash").value().value().id, "tok_1");
  EXPECT_GT(ListTokens(catalog_).value().at(0).last_used_at, 0);
}

TEST_F(TokenTableTest, IsInvalidAfterCreatorIsDemoted) {
  ASSERT_TRUE(IsTokenValid(catalog_, "tok_1").value());
  SaveUser(catalog_, {.name = "admin", .is_admin = false}).value();
  EXPECT_FALSE(IsTokenValid(catalog_, "tok_1").value());
}

TEST_F(TokenTableTest, IsInvalidAfterWorkspaceChangesOwner) {
  workspace_.owner = "bob";
  SaveWorkspace(catalog_, workspace_).value();
  EXPECT_FALSE(AuthenticateToken(catalog_, "hash").value());
}

}  // namespace
}  // namespace penstock

#include "catalog/connections.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

using ConnectionTableTest = CatalogFixture;

TEST_F(ConnectionTableTest, RoundTripsSettingsCredentialsAndGrants) {
  const Connection expected = AddConnection({.name = "Shop",
                                             .type = "pg",
                                             .settings = {{"host", "a\"b"}},
                                             .credentials = {{"password", {"env", "PASSWORD"}}},
                                             .grants = {"schema", "sample"},
                                             .owner = "alice"});
  const Connection actual = FindConnection(catalog_, "SHOP").value().value();
  EXPECT_EQ(actual.id, expected.id);
  EXPECT_EQ(actual.settings, expected.settings);
  EXPECT_EQ(actual.credentials, expected.credentials);
  EXPECT_EQ(actual.grants, expected.grants);
  EXPECT_EQ(ListCredentialReferences(catalog_, "env").value(),
            std::vector<std::string>{"PASSWORD"});
}

TEST_F(ConnectionTableTest, InvalidatesCachedAssignmentOnUnassignment) {
  const Workspace workspace = AddWorkspace("main", "alice");
  const Connection connection = AddConnection({.name = "shop", .owner = "alice"}, &workspace);
  ASSERT_TRUE(FindAssignedConnection(catalog_, workspace.id, "shop").value());
  ASSERT_TRUE(
      IsAssignedAtRevision(catalog_, workspace.id, connection.id, connection.revision).value());
  SetAssignment(catalog_, connection.id, workspace.id, false).value();
  EXPECT_FALSE(FindAssignedConnection(catalog_, workspace.id, "shop").value());
  EXPECT_FALSE(
      IsAssignedAtRevision(catalog_, workspace.id, connection.id, connection.revision).value());
}

TEST_F(ConnectionTableTest, DoesNotShareCachedAssignmentBetweenWorkspaces) {
  const Workspace workspace = AddWorkspace("main", "alice");
  const Workspace other_workspace = AddWorkspace("other", "bob");
  AddConnection({.name = "shop", .owner = "alice"}, &workspace);
  EXPECT_TRUE(FindAssignedConnection(catalog_, workspace.id, "shop").value());
  EXPECT_FALSE(FindAssignedConnection(catalog_, other_workspace.id, "shop").value());
}

}  // namespace
}  // namespace penstock

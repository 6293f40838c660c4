#include "access/authorization.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class AuthorizationTest : public CatalogFixture {
 protected:
  std::string ReauthorizeAgent() { return GetOutcome(ReauthorizeUse(catalog_, agent_, use_)); }
  std::string ReauthorizeUser(std::string_view name) {
    return GetOutcome(ReauthorizeUse(catalog_, {.user = GetUser(name)}, use_));
  }
  void SaveChanges() { SaveConnection(catalog_, connection_).value(); }

  const ConnectorSpec spec_{.settings = {{.name = "port", .default_value = "5432"}}};
  const Workspace workspace_ = AddWorkspace("main", "alice");
  const Principal agent_ = IdentifyAgent(catalog_, "main", "cli", false).value();
  Connection connection_ = AddConnection({.name = "shop",
                                          .credentials = {{"password", {"file", "old"}}},
                                          .grants = {"schema", "sample"},
                                          .owner = "alice"},
                                         &workspace_);
  const ConnectionUse use_{std::make_shared<const Connection>(connection_), &spec_,
                           Permission::kQuery};
};

TEST_F(AuthorizationTest, ChecksAssignmentThenEnabledThenEnvironmentThenGrant) {
  EXPECT_EQ(ReauthorizeAgent(), "ok");
  connection_.grants = {"schema"};
  SaveChanges();
  EXPECT_EQ(ReauthorizeAgent(), code::kCapabilityDenied);
  connection_.environment = "production";
  SaveChanges();
  EXPECT_EQ(ReauthorizeAgent(), code::kBlockedProduction);
  connection_.enabled = false;
  SaveChanges();
  EXPECT_EQ(ReauthorizeAgent(), code::kDisabled);
  SetAssignment(catalog_, connection_.id, workspace_.id, false).value();
  EXPECT_EQ(ReauthorizeAgent(), code::kUnknownConnection);
}

TEST_F(AuthorizationTest, AllowsOnlyOwnerAndAdminInAnyEnvironment) {
  connection_.environment = "production";
  SaveChanges();
  EXPECT_EQ(ReauthorizeUser("alice"), "ok");
  EXPECT_EQ(ReauthorizeUser("admin"), "ok");
  EXPECT_EQ(ReauthorizeUser("bob"), code::kNotOwner);
  DeleteConnection(catalog_, connection_.id).value();
  EXPECT_EQ(ReauthorizeUser("admin"), code::kUnknownConnection);
}

TEST_F(AuthorizationTest, TreatsOnlySourceSettingsAsRevocation) {
  connection_.settings = {{"max_concurrency", "9"}, {"port", "5432"}};
  SaveChanges();
  EXPECT_TRUE(CheckSameSource(use_, connection_));
  connection_.settings["port"] = "6432";
  EXPECT_EQ(GetOutcome(CheckSameSource(use_, connection_)), code::kCancelled);
}

TEST_F(AuthorizationTest, TreatsDeletedButNotReplacedCredentialAsRevocation) {
  connection_.credentials["password"].reference = "new";
  SaveChanges();
  EXPECT_TRUE(CheckSameSource(use_, connection_));
  connection_.credentials.clear();
  EXPECT_EQ(GetOutcome(CheckSameSource(use_, connection_)), code::kCredentialMissing);
}

TEST_F(AuthorizationTest, SuggestsOnlyAssignedConnections) {
  AddConnection({.name = "shops", .owner = "bob"});
  const Error error = MakeUnknownConnectionError(catalog_, workspace_.id, "shopz").error();
  EXPECT_EQ(error.next_actions.at(0), "Did you mean shop?");
  EXPECT_FALSE(std::ranges::contains(error.next_actions, "Did you mean shops?"));
}

TEST(Grants, RequiresEveryGrantOfPermission) {
  const auto is_allowed = [](std::vector<std::string> grants, Permission permission) {
    return CheckGrants({.grants = std::move(grants)}, Category::kStorage, permission).has_value();
  };
  EXPECT_TRUE(is_allowed({}, Permission::kTest));
  EXPECT_TRUE(is_allowed({"list", "metadata"}, Permission::kBrowseDetailed));
  EXPECT_FALSE(is_allowed({"list"}, Permission::kBrowseDetailed));
  EXPECT_FALSE(is_allowed({"metadata"}, Permission::kBrowseDetailed));
  EXPECT_FALSE(is_allowed(GetDefaultGrants(Category::kStorage), Permission::kUpload));
  EXPECT_FALSE(is_allowed({"inventory"}, Permission::kInventory));
}

}  // namespace
}  // namespace penstock

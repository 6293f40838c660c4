#include "services/auth/user_manager.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "catalog/one_time_tokens.h"
#include "catalog/sign_in.h"
#include "catalog/tokens.h"
#include "dispatch/broker_interfaces.h"

namespace penstock {
namespace {

class UserManagerTest : public CatalogFixture {
 protected:
  api::UserInfo DescribeUser(std::string_view name) {
    const auto users = manager_.DescribeUsers().value();
    return *std::ranges::find(users, name, &api::UserInfo::name);
  }

  const BrokerProcess broker_{.local_user = "admin"};
  WebOrigin web_origin_{.get_url = [] { return "http://127.0.0.1:7433"; }};
  UserManager manager_{catalog_, broker_, web_origin_};
  const Principal admin_{.user = GetUser("admin")};
  RequestContext call_{.caller = admin_};
};

TEST_F(UserManagerTest, AddsUserWithInvitation) {
  const std::string url = manager_.AddUser(call_, "carol", api::UserRole::kAdmin).value().url;
  EXPECT_EQ(ReadOneTimeToken(catalog_, kInvitationLink, url.substr(url.find('#') + 1)).value().user,
            "carol");
  EXPECT_EQ(DescribeUser("carol").role, api::UserRole::kAdmin);
  EXPECT_EQ(DescribeUser("carol").sign_in, "invited");
}

TEST_F(UserManagerTest, RejectsDuplicateAndInvalidNames) {
  EXPECT_EQ(GetOutcome(manager_.AddUser(call_, "ALICE", {})), code::kAlreadyExists);
  for (const std::string& name :
       {std::string(), std::string("-a"), std::string("a:b"), std::string(65, 'a')}) {
    EXPECT_EQ(GetOutcome(manager_.AddUser(call_, name, {})), code::kInvalidInput) << name;
  }
}

TEST_F(UserManagerTest, AddsNoUserIfWebServerCannotStart) {
  web_origin_.get_url = [] { return MakeError(code::kIoFailed, "Expected by the test."); };
  EXPECT_FALSE(manager_.AddUser(call_, "carol", {}));
  EXPECT_FALSE(FindUser(catalog_, "carol").value());
}

TEST_F(UserManagerTest, KeepsLocalUserAnActiveAdmin) {
  EXPECT_EQ(GetOutcome(manager_.SetRole({"admin"}, api::UserRole::kMember)), code::kForbidden);
  EXPECT_EQ(GetOutcome(manager_.RemoveUser({"admin"})), code::kForbidden);
  ASSERT_TRUE(manager_.RevokeUser({"admin"}));
  EXPECT_FALSE(GetUser("admin").is_revoked);
}

TEST_F(UserManagerTest, RejectsOutdatedRevision) {
  const api::UserRequest target{"alice", DescribeUser("alice").revision};
  ASSERT_TRUE(manager_.RevokeUser(target));
  EXPECT_EQ(GetOutcome(manager_.InviteUser(admin_, target)), "conflict");
  EXPECT_TRUE(GetUser("alice").is_revoked);
}

TEST_F(UserManagerTest, DeletesDelegatedAccessOnDemotion) {
  const Workspace workspace = AddWorkspace("main", "alice");
  const Principal second_admin{.user = manager_.SetRole({"bob"}, api::UserRole::kAdmin).value()};
  AddToken(catalog_,
           {.id = "tok_1", .user = "alice", .created_by = "bob", .workspace_id = workspace.id},
           "hash")
      .value();
  ASSERT_TRUE(manager_.InviteUser(second_admin, {"alice"}));
  ASSERT_TRUE(manager_.SetRole({"bob"}, api::UserRole::kMember));
  EXPECT_TRUE(ListTokens(catalog_).value().empty());
  EXPECT_EQ(DescribeUser("alice").sign_in, "none");
}

TEST_F(UserManagerTest, RevokesCredentialsUntilNextInvitation) {
  ReplacePassword(catalog_, "alice", "hash").value();
  const WebSession session = OpenWebSession(catalog_, "alice", INT64_MAX).value();
  ASSERT_TRUE(manager_.RevokeUser({"alice"}));
  EXPECT_FALSE(FindUserByWebSession(catalog_, session).value());
  EXPECT_EQ(DescribeUser("alice").sign_in, "none");
  ASSERT_TRUE(manager_.InviteUser(admin_, {"alice"}));
  EXPECT_FALSE(GetUser("alice").is_revoked);
}

TEST_F(UserManagerTest, RemovesOnlyUserWhoOwnsNothing) {
  AddConnection({.name = "shop", .owner = "alice"});
  EXPECT_EQ(manager_.RemoveUser({"alice"}).error().message, "alice still owns shop.");
  ASSERT_TRUE(manager_.RemoveUser({"bob"}));
  EXPECT_FALSE(FindUser(catalog_, "bob").value());
}

}  // namespace
}  // namespace penstock

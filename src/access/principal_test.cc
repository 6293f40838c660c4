#include "access/principal.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "catalog/sign_in.h"

namespace penstock {
namespace {

class PrincipalTest : public CatalogFixture {
 protected:
  std::string GetCheckOutcome(const Principal& principal) {
    return GetOutcome(CheckCaller(catalog_, principal));
  }

  Workspace workspace_ = AddWorkspace("main", "alice");
  Principal agent_ = IdentifyAgent(catalog_, "main", "cli", false).value();
};

TEST_F(PrincipalTest, AgentOfAdminIsNotAdmin) {
  AddWorkspace("operations", "admin");
  const Principal agent = IdentifyAgent(catalog_, "operations", "mcp", true).value();
  EXPECT_EQ(agent.user.name, "admin");
  EXPECT_FALSE(agent.user.is_admin);
}

TEST_F(PrincipalTest, RejectsAgentOfRevokedUser) {
  ASSERT_EQ(GetCheckOutcome(agent_), "ok");
  SetUserRevoked(catalog_, "alice", true).value();
  EXPECT_EQ(GetCheckOutcome(agent_), code::kForbidden);
}

TEST_F(PrincipalTest, RejectsAgentAfterOwnerChangeOrRemoval) {
  workspace_.owner = "bob";
  SaveWorkspace(catalog_, workspace_).value();
  EXPECT_EQ(GetCheckOutcome(agent_), code::kForbidden);
  DeleteWorkspace(catalog_, workspace_.id).value();
  EXPECT_EQ(GetCheckOutcome(agent_), code::kUnknownWorkspace);
}

TEST_F(PrincipalTest, RejectsDemotedAdminAndTheirDelegatedAgent) {
  const Principal admin{.user = GetUser("admin")};
  agent_.delegator = admin.user;
  ASSERT_EQ(GetCheckOutcome(admin), "ok");
  ASSERT_EQ(GetCheckOutcome(agent_), "ok");
  SaveUser(catalog_, {.name = "admin", .is_admin = false}).value();
  EXPECT_EQ(GetCheckOutcome(admin), code::kForbidden);
  EXPECT_EQ(GetCheckOutcome(agent_), code::kForbidden);
}

TEST_F(PrincipalTest, RejectsRemovedUserWhoseNameIsReused) {
  const Principal former_user{.user = GetUser("bob")};
  DeleteUser(catalog_, "bob").value();
  SaveUser(catalog_, {.name = "bob"}).value();
  EXPECT_EQ(GetCheckOutcome(former_user), code::kForbidden);
}

TEST_F(PrincipalTest, RejectsClosedWebSession) {
  const WebSession session = OpenWebSession(catalog_, "bob", INT64_MAX).value();
  const Principal user{.user = GetUser("bob"), .web_session_key = session.key};
  ASSERT_EQ(GetCheckOutcome(user), "ok");
  CloseWebSession(catalog_, session.key).value();
  EXPECT_EQ(GetCheckOutcome(user), code::kForbidden);
}

TEST_F(PrincipalTest, RejectsNetworkUseOnlyWhileNetworkIsDisabled) {
  EXPECT_FALSE(CheckCaller(catalog_, agent_, /*uses_network=*/true));
  workspace_.network = true;
  SaveWorkspace(catalog_, workspace_).value();
  EXPECT_TRUE(CheckCaller(catalog_, agent_, /*uses_network=*/true));
}

}  // namespace
}  // namespace penstock

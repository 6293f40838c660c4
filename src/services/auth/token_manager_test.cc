#include "services/auth/token_manager.h"

#include <gtest/gtest.h>

#include "base/text.h"
#include "catalog/catalog_test_support.h"
#include "catalog/tokens.h"
#include "crypto/digest.h"
#include "dispatch/broker_interfaces.h"

namespace penstock {
namespace {

class TokenManagerTest : public CatalogFixture {
 protected:
  const WebOrigin web_origin_{.get_url = [] { return "http://127.0.0.1:7433"; }};
  TokenManager manager_{catalog_, web_origin_};
  const Workspace workspace_ = AddWorkspace("main", "alice");
  const Principal admin_{.user = GetUser("admin")};
  const Principal other_member_{.user = GetUser("bob")};
  RequestContext admin_call_{.caller = admin_};
  RequestContext other_member_call_{.caller = other_member_};
};

TEST_F(TokenManagerTest, IssuesExpiringTokenForWorkspaceOwner) {
  const auto response = manager_.CreateToken(admin_call_, {.days = 2}).value();
  const Token token =
      AuthenticateToken(catalog_, EncodeHex(ComputeSha256(response.token))).value().value();
  EXPECT_EQ(token.user, "alice");
  EXPECT_EQ(token.created_by, "admin");
  EXPECT_EQ(token.expires_at - token.created_at, 2 * 86'400'000);
  EXPECT_EQ(admin_call_.audit.detail, token.id + " for main");
}

TEST_F(TokenManagerTest, HidesTokensFromOtherMembers) {
  const std::string id = manager_.CreateToken(admin_call_, {}).value().info.id;
  EXPECT_EQ(manager_.DescribeTokens({.user = GetUser("alice")}, {}).value().size(), 1);
  EXPECT_TRUE(manager_.DescribeTokens(other_member_, {}).value().empty());
  EXPECT_EQ(GetOutcome(manager_.RevokeToken(other_member_call_, id)), code::kNotFound);
  EXPECT_EQ(GetOutcome(manager_.CreateToken(other_member_call_, {.workspace = "main"})),
            code::kUnknownWorkspace);
}

TEST_F(TokenManagerTest, RevokesByIdAndDoesNotAuditMisplacedSecret) {
  const auto response = manager_.CreateToken(admin_call_, {}).value();
  EXPECT_FALSE(manager_.RevokeToken(admin_call_, response.token));
  EXPECT_FALSE(admin_call_.audit.detail.contains(response.token));
  ASSERT_TRUE(manager_.RevokeToken(admin_call_, response.info.id));
  EXPECT_FALSE(IsTokenValid(catalog_, response.info.id).value());
}

}  // namespace
}  // namespace penstock

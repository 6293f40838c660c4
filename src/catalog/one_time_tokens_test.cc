#include "catalog/one_time_tokens.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class OneTimeTokenTest : public CatalogFixture {
 protected:
  std::string IssueToken(const OneTimeTokenKind& kind) {
    return IssueOneTimeToken(catalog_, kind, {.user = "alice"}).value();
  }
};

TEST_F(OneTimeTokenTest, IsConsumedOnceByItsUserAndKind) {
  const std::string token = IssueToken(kDownloadLink);
  EXPECT_EQ(GetOutcome(ConsumeToken(catalog_, kUploadLink, token)), code::kLinkExpired);
  EXPECT_EQ(GetOutcome(ConsumeToken(catalog_, kDownloadLink, token, "bob")), code::kLinkExpired);
  EXPECT_EQ(ConsumeToken(catalog_, kDownloadLink, token, "alice").value().user, "alice");
  EXPECT_EQ(GetOutcome(ConsumeToken(catalog_, kDownloadLink, token)), code::kLinkExpired);
}

TEST_F(OneTimeTokenTest, Expires) {
  const std::string token = IssueToken(kSignInLink);
  catalog_.Execute("UPDATE links SET expires_at = expires_at - 5 * 60000").value();
  EXPECT_EQ(GetOutcome(ReadOneTimeToken(catalog_, kSignInLink, token)), code::kLinkExpired);
}

TEST_F(OneTimeTokenTest, EvictsOldestAboveUserLimit) {
  const std::string old_token = IssueToken(kInvitationLink);
  const std::string new_token = IssueToken(kInvitationLink);
  EXPECT_FALSE(ReadOneTimeToken(catalog_, kInvitationLink, old_token));
  EXPECT_TRUE(ReadOneTimeToken(catalog_, kInvitationLink, new_token));
}

}  // namespace
}  // namespace penstock

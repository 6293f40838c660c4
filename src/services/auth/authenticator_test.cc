#include "services/auth/authenticator.h"

#include <gtest/gtest.h>

#include "catalog/catalog_test_support.h"
#include "catalog/one_time_tokens.h"

namespace penstock {
namespace {

constexpr std::string_view kPassword = "correct horse battery";

class AuthenticatorTest : public CatalogFixture {
 protected:
  std::string IssueToken(const OneTimeTokenKind& kind) {
    return IssueOneTimeToken(catalog_, kind, {.user = "alice"}).value();
  }

  AuditLog audit_log_{catalog_};
  const Authenticator authenticator_{catalog_, audit_log_};
  const ClientIdentity client_{.address = "127.0.0.1"};
};

TEST_F(AuthenticatorTest, KeepsSignInLinkThatAnotherOsUserPresents) {
  const std::string token = IssueToken(kSignInLink);
  EXPECT_EQ(GetOutcome(authenticator_.SignInWithLink({.os_user = geteuid() + 1}, token)),
            code::kForbidden);
  const WebSession session = authenticator_.SignInWithLink(client_, token).value();
  EXPECT_EQ(FindUserByWebSession(catalog_, session).value().value().name, "alice");
  EXPECT_FALSE(FindUserByWebSession(catalog_, {.key = session.key}).value());
  EXPECT_EQ(GetOutcome(authenticator_.SignInWithLink(client_, token)), code::kLinkExpired);
}

TEST_F(AuthenticatorTest, KeepsInvitationAfterShortPasswordAndClosesOldSessions) {
  const std::string token = IssueToken(kInvitationLink);
  const WebSession old_session = OpenWebSession(catalog_, "alice", INT64_MAX).value();
  EXPECT_EQ(GetOutcome(authenticator_.AcceptInvitation(client_, token, "short")),
            code::kInvalidInput);
  ASSERT_TRUE(authenticator_.AcceptInvitation(client_, token, kPassword));
  EXPECT_FALSE(FindUserByWebSession(catalog_, old_session).value());
  EXPECT_TRUE(authenticator_.SignInWithPassword(client_, "alice", kPassword));
}

TEST_F(AuthenticatorTest, LimitsPasswordAttemptsForEachAddress) {
  ASSERT_TRUE(authenticator_.AcceptInvitation(client_, IssueToken(kInvitationLink), kPassword));
  for (int index = 0; index < 4; ++index)
    AddPasswordAttempt(catalog_, "alice", client_.address).value();
  EXPECT_EQ(GetOutcome(authenticator_.SignInWithPassword(client_, "alice", "wrong")),
            code::kAuthFailed);
  EXPECT_EQ(GetOutcome(authenticator_.SignInWithPassword(client_, "alice", kPassword)),
            code::kTooManyAttempts);
  EXPECT_TRUE(authenticator_.SignInWithPassword({.address = "127.0.0.2"}, "alice", kPassword));
}

TEST_F(AuthenticatorTest, DoesNotAuditUnknownName) {
  EXPECT_FALSE(authenticator_.SignInWithPassword(client_, kPassword, "alice"));
  const AuditRecord record = audit_log_.FindRecords({}).value().records.at(0);
  EXPECT_EQ(record.outcome, code::kAuthFailed);
  EXPECT_FALSE((record.user + record.detail + record.message).contains(kPassword));
}

}  // namespace
}  // namespace penstock

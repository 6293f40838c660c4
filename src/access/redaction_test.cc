#include "access/redaction.h"

#include <gtest/gtest.h>

namespace penstock {
namespace {

std::string RedactLoginMessage(std::string message, std::string secret) {
  return RedactLoginError({.message = std::move(message)}, {{"password", std::move(secret)}},
                          {{"user", "reader"}})
      .message;
}

TEST(Redaction, PreservesCoincidentalMatchOfShortSecret) {
  const std::string message = R"(28000: password authentication failed for user "reader")";
  for (const char* secret : {"password", "pass", "for user", "reader", "28000", "e"}) {
    EXPECT_EQ(RedactLoginMessage(message, secret), message);
  }
}

TEST(Redaction, ReplacesSecretEchoedByServer) {
  EXPECT_EQ(RedactLoginMessage("unknown argument 'swordfish'", "swordfish"),
            "unknown argument '[secret]'");
  EXPECT_EQ(RedactLoginMessage("bad token hunter2.", "hunter2"), "bad token [secret].");
  EXPECT_EQ(RedactLoginMessage("GET /?key=a%20b", "a b"), "GET /?key=[secret]");
  EXPECT_EQ(RedactLoginMessage("xcorrect horse batteryx", "correct horse battery"), "x[secret]x");
}

TEST(Redaction, ReplacesOnlyLongSecretsInQueryError) {
  const Error error = RedactQueryError(
      {.message = "'hunter2' correct horse battery", .next_actions = {"correct horse battery"}},
      {{"password", "hunter2"}, {"key", "correct horse battery"}});
  EXPECT_EQ(error.message, "'hunter2' [secret]");
  EXPECT_EQ(error.next_actions.at(0), "[secret]");
}

}  // namespace
}  // namespace penstock

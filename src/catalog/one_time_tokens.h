#pragma once

#include <chrono>

#include "base/json.h"
#include "catalog/catalog.h"

// Expiring tokens that are embedded in URLs. The catalog stores only their SHA-256 hashes.
namespace penstock {

namespace code {
inline constexpr std::string_view kLinkExpired = "link_expired";
}

struct OneTimeTokenKind {
  std::string_view name;
  std::chrono::minutes ttl;
  int64_t max_per_user;             // Issuing more than this deletes the oldest.
  std::string_view renewal_action;  // The next action of a `link_expired` error.
};

inline constexpr OneTimeTokenKind kSignInLink{"sign_in", std::chrono::minutes(5), 20,
                                              "Run `penstock ui` again."};
inline constexpr OneTimeTokenKind kInvitationLink{"invitation", std::chrono::days(7), 1,
                                                  "Ask an admin for a new invitation."};
inline constexpr OneTimeTokenKind kSetupLink{
    "setup", std::chrono::hours(1), 100,
    "Ask the agent for a new link, or add the connection here."};
inline constexpr OneTimeTokenKind kDownloadLink{"download", std::chrono::minutes(1), 100,
                                                "Start the download again."};
inline constexpr OneTimeTokenKind kUploadLink{"upload", std::chrono::minutes(1), 100,
                                              "Start the upload again."};

struct OneTimeTokenClaims {
  std::string user;
  Json payload;
};

// Stores `claims` under a new random token, and returns that token.
Result<std::string> IssueOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                      const OneTimeTokenClaims& claims);

Result<bool> HasOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind, std::string_view user);

// Both functions fail with `link_expired` if `token` is unknown, used, expired or of another kind.
Result<OneTimeTokenClaims> ReadOneTimeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                            std::string_view token);
// Deletes `token`, so that it succeeds only once. A non-empty `user` must be the token's user.
Result<OneTimeTokenClaims> ConsumeToken(Catalog& catalog, const OneTimeTokenKind& kind,
                                        std::string_view token, std::string_view user = "");

}  // namespace penstock

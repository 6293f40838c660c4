#pragma once

#include "catalog/users.h"

namespace penstock {

// The two secrets of a browser session. Browsers send a host's cookies to all of its ports, so
// `key`, the cookie, is valid only together with `proof`, which only the console's origin can read.
struct WebSession {
  std::string key;
  std::string proof;
};

Result<WebSession> OpenWebSession(Catalog& catalog, std::string_view user, int64_t expires_at);
Result<std::optional<User>> FindUserByWebSession(Catalog& catalog, const WebSession& session);
// Checks only `key`. Use it for a request that carries a one-time token instead of the proof.
Result<std::optional<User>> FindUserByWebSessionKey(Catalog& catalog, std::string_view key);
Result<> CloseWebSession(Catalog& catalog, std::string_view key);

// Returns whether any web session, password, one-time token or MCP token exists, in which case the
// web server must listen.
Result<bool> HasWebCredentials(Catalog& catalog);

// Returns an empty string if `user` has no password.
Result<std::string> GetPasswordHash(Catalog& catalog, std::string_view user);
// Also deletes the user's web sessions and one-time tokens. An empty `hash` removes the password.
Result<> ReplacePassword(Catalog& catalog, std::string_view user, std::string_view hash);

// Deletes the tokens and invitations that `creator`, as an admin, issued for other users.
Result<> RevokeDelegatedAccess(Catalog& catalog, std::string_view creator);
// Calls `RevokeDelegatedAccess`, and deletes every credential of `user`, including MCP tokens.
Result<> RevokeAccess(Catalog& catalog, std::string_view user);

struct PasswordAttemptCounts {
  int64_t by_name_and_address = 0;
  int64_t by_name = 0;
  int64_t by_address = 0;
};

// Deletes the attempts before `since`, and counts the remaining ones for `name` and `address`.
Result<PasswordAttemptCounts> CountPasswordAttempts(Catalog& catalog, std::string_view name,
                                                    std::string_view address, int64_t since);
Result<> AddPasswordAttempt(Catalog& catalog, std::string_view name, std::string_view address);
Result<> ResetPasswordAttempts(Catalog& catalog, std::string_view name, std::string_view address);

}  // namespace penstock

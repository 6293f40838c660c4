#pragma once

#include "catalog/catalog.h"

namespace penstock {

struct Token {
  std::string id;
  std::string name;
  std::string user;  // The workspace's owner. The token acts as this user's agent.
  std::string created_by;
  std::string workspace_id;
  std::string workspace;  // The workspace's name. `AddToken` ignores it.
  int64_t created_at = 0;
  int64_t expires_at = 0;    // 0 if the token never expires.
  int64_t last_used_at = 0;  // Accurate to one minute; 0 if the token was never used.
};

Result<> AddToken(Catalog& catalog, const Token& token, std::string_view hash);
// Returns the tokens oldest first.
Result<std::vector<Token>> ListTokens(Catalog& catalog);
Result<> DeleteToken(Catalog& catalog, std::string_view id);

// A token is valid until it expires, its user no longer owns its workspace, or its creator is
// neither that user nor an admin.
Result<bool> IsTokenValid(Catalog& catalog, std::string_view id);
// Returns the valid token with the SHA-256 `hash`, and updates its `last_used_at`.
Result<std::optional<Token>> AuthenticateToken(Catalog& catalog, std::string_view hash);

}  // namespace penstock

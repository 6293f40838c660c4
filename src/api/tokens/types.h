#pragma once

#include "api/schema.h"

namespace penstock::api {

// An MCP bearer token, without its secret.
struct TokenInfo {
  std::string id;
  std::string name;
  std::string user;
  std::string created_by;
  std::string workspace;
  std::string created_at;
  std::optional<std::string> expires_at;
  std::optional<std::string> last_used_at;
};
API_SCHEMA(TokenInfo, FIELD(id), FIELD(name), FIELD(user), FIELD(created_by), FIELD(workspace),
           FIELD(created_at), FIELD(expires_at, .nullable = true),
           FIELD(last_used_at, .nullable = true));

}  // namespace penstock::api

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/tokens/tokens_create.h"
#include "catalog/catalog.h"
#include "dispatch/request_context.h"

namespace penstock {

struct WebOrigin;

// Issues and revokes the bearer tokens of MCP over HTTP. A member sees only the tokens of their own
// workspaces. Thread-safe.
class TokenManager {
 public:
  TokenManager(Catalog& catalog, const WebOrigin& web_origin)
      : catalog_(catalog), web_origin_(web_origin) {}

  // Returns the MCP endpoint's URL, and starts the web server if it is not listening.
  Result<std::string> GetMcpUrl() const;

  // The catalog stores only the SHA-256 hash of the returned secret.
  Result<api::TokensCreateResponse> CreateToken(RequestContext& call,
                                                const api::TokensCreateRequest& request);
  Result<> RevokeToken(RequestContext& call, const std::string& id);

  // Returns the tokens that `caller` may see, oldest first. `workspace_name_or_id` filters them.
  Result<std::vector<api::TokenInfo>> DescribeTokens(
      const Principal& caller, const std::optional<std::string>& workspace_name_or_id) const;

 private:
  Catalog& catalog_;
  const WebOrigin& web_origin_;
};

}  // namespace penstock

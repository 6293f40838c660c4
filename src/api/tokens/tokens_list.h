#pragma once

#include "api/operation.h"
#include "api/tokens/types.h"

namespace penstock::api {

struct TokensListRequest {
  std::optional<std::string> workspace;
};
API_SCHEMA(TokensListRequest, FIELD(workspace, .help = "Only the tokens of this workspace."));

struct TokensListResponse {
  size_t count = 0;
  std::vector<TokenInfo> tokens;
  std::string url;  // Empty if there are no tokens, so that listing them starts no web server.
};
API_SCHEMA(TokensListResponse, FIELD(count), FIELD(tokens), FIELD(url, .omit_empty = true));

inline constexpr Operation<TokensListRequest, TokensListResponse> kTokensList{{
    .name = "tokens.list",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "List the tokens and the MCP endpoint URL.",
                .examples = {"penstock tokens list"}},
}};

}  // namespace penstock::api

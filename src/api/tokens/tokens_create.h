#pragma once

#include "api/operation.h"
#include "api/tokens/types.h"

namespace penstock::api {

struct TokensCreateRequest {
  std::optional<std::string> workspace;
  std::string name;
  std::optional<int64_t> days;
};
API_SCHEMA(TokensCreateRequest, FIELD(workspace, .option = "--workspace W", .help = kWorkspaceHelp),
           FIELD(name, .option = "--name NAME", .help = "A label for the token."),
           FIELD(days, .option = "--days N",
                 .help = "Days until the token expires. Default: no expiry.", .min = 1,
                 .max = 36'500));

struct TokensCreateResponse {
  TokenInfo info;
  std::string token;  // The secret, which no other response contains.
  std::string url;
  std::vector<std::string> next_actions;
};
API_SCHEMA(TokensCreateResponse, FIELD(info, .flatten = true), FIELD(token), FIELD(url),
           FIELD(next_actions));

inline constexpr Operation<TokensCreateRequest, TokensCreateResponse> kTokensCreate{{
    .name = "tokens.create",
    .role = RequiredRole::kMember,
    .command =
        {.summary = "Create a bearer token for MCP over HTTP, and show the endpoint URL.",
         .description =
             "The token authenticates as the workspace's agent. Only its hash is stored.",
         .examples = {"penstock tokens create --workspace analysis --name laptop --days 90"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

struct TokensRevokeRequest {
  std::string id;
};
API_SCHEMA(TokensRevokeRequest,
           FIELD(id, .option = "ID", .help = "The id from `tokens list`.", .required = true));

inline constexpr Operation<TokensRevokeRequest, MessageResponse> kTokensRevoke{{
    .name = "tokens.revoke",
    .role = RequiredRole::kMember,
    .command = {.summary = "Revoke a token, and cancel its running calls.",
                .examples = {"penstock tokens revoke tok_3f9a2c41d07e"}},
}};

}  // namespace penstock::api

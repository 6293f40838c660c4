#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

struct UsersRevokeResponse {
  std::string message;
  std::vector<std::string> next_actions;
};
API_SCHEMA(UsersRevokeResponse, FIELD(message), FIELD(next_actions));

inline constexpr Operation<UserRequest, UsersRevokeResponse> kUsersRevoke{{
    .name = "users.revoke",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Revoke a user's password, sessions, links and MCP tokens.",
                .examples = {"penstock users revoke analyst@example.com"}},
}};

}  // namespace penstock::api

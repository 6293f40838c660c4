#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

inline constexpr Operation<UserRequest, MessageResponse> kUsersRemove{{
    .name = "users.remove",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Remove a user who owns no workspace or connection.",
                .examples = {"penstock users remove analyst@example.com"}},
}};

}  // namespace penstock::api

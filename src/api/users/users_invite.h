#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

inline constexpr Operation<UserRequest, InvitationResponse> kUsersInvite{{
    .name = "users.invite",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Print a new link at which a user chooses a password.",
                .examples = {"penstock users invite analyst@example.com"}},
}};

}  // namespace penstock::api

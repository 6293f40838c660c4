#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionAssignmentRequest, ConnectionChangeResponse>
    kConnectionsUnassign{{
        .name = "connections.unassign",
        .role = RequiredRole::kMember,
        .command = {.summary = "Unassign a connection from a workspace. Its files are kept.",
                    .examples = {"penstock connections unassign shop analysis"}},
    }};

}  // namespace penstock::api

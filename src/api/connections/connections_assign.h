#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionAssignmentRequest, ConnectionChangeResponse>
    kConnectionsAssign{{
        .name = "connections.assign",
        .role = RequiredRole::kMember,
        .command = {.summary = "Let a workspace's agent use a connection.",
                    .examples = {"penstock connections assign shop analysis"}},
    }};

}  // namespace penstock::api

#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionRequest, ConnectionChangeResponse> kConnectionsDisable{{
    .name = "connections.disable",
    .role = RequiredRole::kMember,
    .command = {.summary = "Disable a connection.",
                .examples = {"penstock connections disable shop"}},
}};

}  // namespace penstock::api

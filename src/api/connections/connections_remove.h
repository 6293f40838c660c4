#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionRequest, WarningsResponse> kConnectionsRemove{{
    .name = "connections.remove",
    .role = RequiredRole::kMember,
    .command = {.summary = "Delete a connection and its secrets.",
                .examples = {"penstock connections remove shop"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionRequest, ConnectionChangeResponse> kConnectionsEnable{{
    .name = "connections.enable",
    .role = RequiredRole::kMember,
    .command = {.summary = "Enable a connection.",
                .examples = {"penstock connections enable shop"}},
}};

}  // namespace penstock::api

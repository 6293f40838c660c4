#pragma once

#include "api/connections/test_types.h"
#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<ConnectionRequest, TestResponse> kConnectionsTest{{
    .name = "connections.test",
    .role = RequiredRole::kMember,
    .command = {.summary = "Connect and run a read-only probe, in any environment.",
                .examples = {"penstock connections test shop"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsShowResponse {
  ConnectionInfo connection;
};
API_SCHEMA(ConnectionsShowResponse, FIELD(connection));

inline constexpr Operation<ConnectionRequest, ConnectionsShowResponse> kConnectionsShow{{
    .name = "connections.show",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "Show a connection's settings. Secrets are never shown.",
                .examples = {"penstock connections show shop"}},
}};

}  // namespace penstock::api

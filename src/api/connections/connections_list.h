#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsListResponse {
  size_t count = 0;
  std::vector<ConnectionSummary> connections;
};
API_SCHEMA(ConnectionsListResponse, FIELD(count), FIELD(connections));

inline constexpr Operation<EmptyRequest, ConnectionsListResponse> kConnectionsList{{
    .name = "connections.list",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "List the connections and their status.",
                .examples = {"penstock connections list"}},
}};

}  // namespace penstock::api

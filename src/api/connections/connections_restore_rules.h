#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsRestoreRulesRequest {
  std::string connection;
  int64_t version = 1;
};
API_SCHEMA(ConnectionsRestoreRulesRequest,
           FIELD(connection, .option = "NAME", .help = kConnectionHelp, .required = true),
           FIELD(version, .option = "VERSION", .help = "The version number.", .required = true,
                 .min = 1));

inline constexpr Operation<ConnectionsRestoreRulesRequest, WarningsResponse>
    kConnectionsRestoreRules{{
        .name = "connections.restore-rules",
        .role = RequiredRole::kMember,
        .command = {.summary = "Restore an earlier version of a connection's rules.",
                    .examples = {"penstock connections restore-rules shop 3"}},
    }};

}  // namespace penstock::api

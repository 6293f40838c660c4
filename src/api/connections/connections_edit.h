#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsEditRequest {
  std::string connection;
  ConnectionChanges changes;
};
API_SCHEMA(ConnectionsEditRequest,
           FIELD(connection, .option = "NAME", .help = kConnectionHelp, .required = true),
           FIELD(changes, .flatten = true));

inline constexpr Operation<ConnectionsEditRequest, ConnectionChangeResponse> kConnectionsEdit{{
    .name = "connections.edit",
    .role = RequiredRole::kMember,
    .command =
        {.summary = "Change a connection. Omitted options keep their values.",
         .examples = {"penstock connections edit shop --secret-stdin",
                      "penstock connections edit shop --secret-store file",
                      "penstock connections edit shop --set port=6432 --set tls= --grant schema"}},
}};

}  // namespace penstock::api

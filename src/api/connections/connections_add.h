#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct ConnectionsAddRequest {
  std::string name;
  std::string type;
  std::string environment;
  ConnectionOptions options;
};
API_SCHEMA(ConnectionsAddRequest,
           FIELD(name, .option = "NAME", .help = "The connection name.", .cli_required = true),
           FIELD(type, .option = "--type T", .help = "One of `penstock connections types`.",
                 .required = true),
           FIELD(environment, .option = "--environment E", .help = kEnvironmentHelp,
                 .cli_required = true),
           FIELD(options, .flatten = true));

inline constexpr Operation<ConnectionsAddRequest, ConnectionChangeResponse> kConnectionsAdd{{
    .name = "connections.add",
    .role = RequiredRole::kMember,
    .command = {.summary = "Set up a connection.",
                .examples = {"penstock connections add shop --type pg --environment staging "
                             "--workspace analysis \\",
                             "    --url postgresql://reader@db.example.com/shop --secret-stdin",
                             "penstock connections add notes --type sqlite --environment test "
                             "--set path=notes.db"}},
}};

}  // namespace penstock::api

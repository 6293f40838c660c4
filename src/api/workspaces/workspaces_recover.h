#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct WorkspacesRecoverRequest {
  std::string workspace;
  bool discard = false;
  std::optional<std::string> name;
  std::optional<std::string> path;
};
API_SCHEMA(WorkspacesRecoverRequest,
           FIELD(workspace, .option = "WORKSPACE", .help = "The workspace's name or id.",
                 .required = true),
           FIELD(discard, .option = "--discard", .help = "Delete the quarantined results instead."),
           FIELD(name, .option = "--name NAME", .help = "The name to register it under."),
           FIELD(path, .option = "--path DIR",
                 .help = "The directory to register, if it has moved.", .is_host_path = true));

struct RecoveredRelationInfo {
  std::string relation_name;
  std::string run_id;
};
API_SCHEMA(RecoveredRelationInfo, FIELD(relation_name), FIELD(run_id));

struct WorkspaceRecovery {
  WorkspaceInfo workspace;
  std::vector<RecoveredRelationInfo> relations;
  std::vector<std::string> warnings;
};
API_SCHEMA(WorkspaceRecovery, FIELD(workspace), FIELD(relations), FIELD(warnings));

// Has `discarded_count` if the request has `discard`, and otherwise `recovery`.
struct WorkspacesRecoverResponse {
  std::string message;
  std::optional<size_t> discarded_count;
  std::optional<WorkspaceRecovery> recovery;
};
API_SCHEMA(WorkspacesRecoverResponse, FIELD(message), FIELD(discarded_count),
           FIELD(recovery, .flatten = true));

inline constexpr Operation<WorkspacesRecoverRequest, WorkspacesRecoverResponse> kWorkspacesRecover{{
    .name = "workspaces.recover",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Restore a workspace's quarantined results as relations.",
                .description =
                    "Given the id of a workspace that is not in the catalog, as `penstock doctor` "
                    "shows it, this first registers that workspace again.",
                .examples = {"penstock workspaces recover analysis"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct WorkspacesEditRequest {
  std::string workspace;
  std::optional<int64_t> revision;
  WorkspaceChanges changes;
};
API_SCHEMA(WorkspacesEditRequest,
           FIELD(workspace, .option = "WORKSPACE", .help = kWorkspaceNameHelp, .required = true),
           FIELD(revision, .help = "Fail with `conflict` unless this is the current revision.",
                 .min = 0),
           FIELD(changes, .flatten = true));

inline constexpr Operation<WorkspacesEditRequest, WorkspaceChangeResponse> kWorkspacesEdit{{
    .name = "workspaces.edit",
    .role = RequiredRole::kMember,
    .command = {.summary = "Change a workspace's name, owner, network or quota.",
                .examples = {"penstock workspaces edit analysis --network on",
                             "penstock workspaces edit analysis --quota 200GiB"}},
}};

}  // namespace penstock::api

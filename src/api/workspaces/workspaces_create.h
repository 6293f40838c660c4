#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct WorkspacesCreateRequest {
  std::optional<std::string> name;
  std::optional<std::string> owner;
  std::optional<bool> network;
  std::optional<std::string> quota;
  std::optional<std::string> path;
};
API_SCHEMA(WorkspacesCreateRequest,
           FIELD(name, .option = "NAME", .help = "The workspace name.", .cli_required = true),
           FIELD(owner, .option = "--owner USER", .help = kWorkspaceOwnerHelp), FIELD(network),
           FIELD(quota),
           FIELD(path, .help = "The directory. Default: a new one under the Penstock home."));

inline constexpr Operation<WorkspacesCreateRequest, WorkspaceChangeResponse> kWorkspacesCreate{{
    .name = "workspaces.create",
    .role = RequiredRole::kMember,
    .command = {.summary = "Create a workspace in a directory under the Penstock home.",
                .examples = {"penstock workspaces create finance"}},
}};

}  // namespace penstock::api

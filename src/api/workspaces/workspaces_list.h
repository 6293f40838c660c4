#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct WorkspacesListResponse {
  size_t count = 0;
  std::vector<WorkspaceInfo> workspaces;
};
API_SCHEMA(WorkspacesListResponse, FIELD(count), FIELD(workspaces));

inline constexpr Operation<EmptyRequest, WorkspacesListResponse> kWorkspacesList{{
    .name = "workspaces.list",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "List the workspaces.", .examples = {"penstock workspaces list"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct WorkspacesShowResponse {
  WorkspaceInfo workspace;
};
API_SCHEMA(WorkspacesShowResponse, FIELD(workspace));

inline constexpr Operation<WorkspaceRequest, WorkspacesShowResponse> kWorkspacesShow{{
    .name = "workspaces.show",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "Show one workspace.",
                .examples = {"penstock workspaces show analysis"}},
}};

}  // namespace penstock::api

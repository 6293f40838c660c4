#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

inline constexpr Operation<WorkspaceRequest, MessageResponse> kWorkspacesRemove{{
    .name = "workspaces.remove",
    .role = RequiredRole::kMember,
    .command = {.summary = "Unregister a workspace. Its directory and stored data are kept.",
                .examples = {"penstock workspaces remove analysis"}},
}};

}  // namespace penstock::api

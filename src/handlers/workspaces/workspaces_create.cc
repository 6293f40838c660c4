#include "api/workspaces/workspaces_create.h"

#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock::handlers {

Result<api::WorkspaceChangeResponse> HandleWorkspacesCreate(
    RequestContext& call, const api::WorkspacesCreateRequest& request,
    WorkspaceManager& workspaces) {
  const api::WorkspaceChanges settings{.name = request.name,
                                       .owner = request.owner,
                                       .network = request.network,
                                       .quota = request.quota,
                                       .path = request.path};
  return workspaces.CreateWorkspace(call, settings, /*is_idempotent=*/false);
}

}  // namespace penstock::handlers

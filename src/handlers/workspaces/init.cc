#include "api/workspaces/init.h"

#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock::handlers {

Result<api::WorkspaceChangeResponse> HandleInit(RequestContext& call,
                                                const api::InitRequest& request,
                                                WorkspaceManager& workspaces) {
  const api::WorkspaceChanges settings{.name = request.name,
                                       .owner = request.owner,
                                       .network = request.network,
                                       .quota = request.quota,
                                       .path = request.path};
  return workspaces.CreateWorkspace(call, settings, /*is_idempotent=*/true);
}

}  // namespace penstock::handlers

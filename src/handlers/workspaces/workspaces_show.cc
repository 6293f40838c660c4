#include "api/workspaces/workspaces_show.h"

#include "access/workspace_ownership.h"
#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock::handlers {

Result<api::WorkspacesShowResponse> HandleWorkspacesShow(RequestContext& call,
                                                         const api::WorkspaceRequest& request,
                                                         Catalog& catalog) {
  const Workspace workspace = TRY(GetOwnedWorkspace(catalog, call.caller, request.workspace));
  return api::WorkspacesShowResponse{TRY(DescribeWorkspace(catalog, workspace))};
}

}  // namespace penstock::handlers

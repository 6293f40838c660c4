#include "api/workspaces/workspaces_list.h"

#include "access/workspace_ownership.h"
#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock::handlers {

Result<api::WorkspacesListResponse> HandleWorkspacesList(RequestContext& call,
                                                         const api::EmptyRequest& /*request*/,
                                                         Catalog& catalog) {
  api::WorkspacesListResponse response;
  for (const Workspace& workspace : TRY(ListWorkspaces(catalog))) {
    if (!GetOwnedWorkspace(catalog, call.caller, workspace.id)) continue;
    response.workspaces.push_back(TRY(DescribeWorkspace(catalog, workspace)));
  }
  response.count = response.workspaces.size();
  return response;
}

}  // namespace penstock::handlers

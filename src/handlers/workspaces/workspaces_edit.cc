#include "api/workspaces/workspaces_edit.h"

#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock::handlers {

Result<api::WorkspaceChangeResponse> HandleWorkspacesEdit(RequestContext& call,
                                                          const api::WorkspacesEditRequest& request,
                                                          WorkspaceManager& workspaces) {
  return workspaces.EditWorkspace(call, request.workspace, request.changes, request.revision);
}

}  // namespace penstock::handlers

#include "api/workspaces/workspaces_remove.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/workspaces/workspace_manager.h"
#include "workspace/state.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleWorkspacesRemove(RequestContext& call,
                                                    const api::WorkspaceRequest& request,
                                                    WorkspaceManager& workspaces) {
  const Workspace workspace = TRY(workspaces.RemoveWorkspace(call, request.workspace));
  std::string message =
      Format("Removed {}. Its files are still in {}.", workspace.name, workspace.path.string());
  if (const fs::path state_directory = GetStateDirectory(workspace.id);
      HasStoredData(state_directory)) {
    message += Format(" Its results and DuckDB tables are in {} until you delete that directory.",
                      state_directory.string());
  }
  return api::MessageResponse{std::move(message)};
}

}  // namespace penstock::handlers

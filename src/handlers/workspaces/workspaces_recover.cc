#include "api/workspaces/workspaces_recover.h"

#include "base/format.h"
#include "base/text.h"
#include "dispatch/request_context.h"
#include "results/store.h"
#include "services/workspaces/workspace_manager.h"
#include "workspace/paths.h"
#include "workspace/state.h"

namespace penstock::handlers {

Result<api::WorkspacesRecoverResponse> HandleWorkspacesRecover(
    RequestContext& call, const api::WorkspacesRecoverRequest& request, Catalog& catalog,
    ResultStore& results, WorkspaceManager& workspaces) {
  const Workspace workspace = TRY(workspaces.GetOrRestoreWorkspace(
      call, request.workspace, {.name = request.name, .path = request.path},
      /*may_restore=*/!request.discard));
  call.audit.detail = workspace.name + (request.discard ? " --discard" : "");
  if (request.discard) {
    const size_t discarded_count = TRY(results.DiscardQuarantine(workspace));
    return api::WorkspacesRecoverResponse{
        .message = Format("Deleted {} quarantined results of {}.", discarded_count, workspace.name),
        .discarded_count = discarded_count};
  }
  api::WorkspaceRecovery recovery;
  std::vector<std::string> relation_names;
  for (const RecoveredResult& result : TRY(results.RecoverQuarantine(workspace))) {
    if (result.relation_name.empty()) {
      recovery.warnings.push_back(
          Format("The result {0} has no record of its query, and stays quarantined. "
                 "In DUCKDB it is FROM '{1}/{2}/{0}/*.parquet'.",
                 result.run_id, kStateLinkDirectory, kQuarantineDirectory));
      continue;
    }
    recovery.relations.push_back({.relation_name = result.relation_name, .run_id = result.run_id});
    relation_names.push_back(result.relation_name);
  }
  recovery.workspace = TRY(DescribeWorkspace(catalog, workspace));
  return api::WorkspacesRecoverResponse{
      .message = Format("Relations recovered in {}: {}.", workspace.name,
                        relation_names.empty() ? "none" : JoinStrings(relation_names, ", ")),
      .recovery = std::move(recovery)};
}

}  // namespace penstock::handlers

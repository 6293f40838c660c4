#include "access/workspace_ownership.h"

namespace penstock {
namespace {

bool CanManageWorkspace(const Principal& caller, const Workspace& workspace) {
  return caller.user.is_admin || workspace.owner == caller.user.name;
}

}  // namespace

Result<Workspace> GetOwnedWorkspace(Catalog& catalog, const Principal& caller,
                                    std::string_view name_or_id) {
  auto workspace = TRY(FindWorkspace(catalog, name_or_id));
  if (!workspace || !CanManageWorkspace(caller, *workspace)) {
    return MakeUnknownWorkspaceError(name_or_id);
  }
  return std::move(*workspace);
}

Result<Workspace> ResolveWorkspace(Catalog& catalog, const Principal& caller,
                                   const std::optional<std::string>& name_or_id) {
  if (name_or_id) return GetOwnedWorkspace(catalog, caller, *name_or_id);
  auto workspaces = TRY(ListWorkspaces(catalog));
  std::erase_if(workspaces,
                [&](const Workspace& workspace) { return !CanManageWorkspace(caller, workspace); });
  if (workspaces.size() == 1) return std::move(workspaces.front());
  return MakeError(code::kUsage, "Specify a workspace with --workspace.",
                   {"penstock workspaces list"});
}

}  // namespace penstock

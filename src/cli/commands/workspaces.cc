#include "api/workspaces/workspaces_list.h"
#include "api/workspaces/workspaces_show.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::workspaces {
namespace {

Json BuildDisplayFields(const api::WorkspaceInfo& workspace) {
  Json fields = api::Encode(workspace);
  fields["network"] = workspace.network ? "on" : "off";
  fields["quota"] = FormatByteSize(workspace.quota_bytes);
  return fields;
}

std::string RenderList(const api::WorkspacesListResponse& response) {
  if (response.workspaces.empty()) {
    return "There are no workspaces. Create one with `penstock init DIR`.";
  }
  Json rows = Json::array();
  for (const api::WorkspaceInfo& workspace : response.workspaces) {
    rows.push_back(BuildDisplayFields(workspace));
  }
  return FormatTable(rows, {"name", "owner", "network", "path", "connections"});
}

std::string RenderWorkspace(const api::WorkspacesShowResponse& response) {
  return FormatDetails(BuildDisplayFields(response.workspace),
                       {"name", "workspace_id", "path", "state_directory", "owner", "network",
                        "quota", "connections"});
}

}  // namespace

std::vector<Command> Declare() {
  return {DeriveCommand(api::kWorkspacesList, RenderList),
          DeriveCommand(api::kWorkspacesShow, RenderWorkspace)};
}

}  // namespace penstock::commands::workspaces

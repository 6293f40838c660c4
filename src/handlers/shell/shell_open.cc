#include "api/shell/shell_open.h"

#include "access/active_call.h"
#include "base/data_directory.h"
#include "dispatch/request_context.h"
#include "services/shell/open_shells.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::ShellOpenResponse> HandleShellOpen(RequestContext& call,
                                               const api::ShellOpenRequest& request,
                                               OpenShellTracker& open_shells,
                                               const DataDirectory& home) {
  TRY(CheckCanStartShell(call.caller));
  call.audit.statement = call.audit.detail = request.command;
  TRY(call.active_call->BeginAudit(call.audit));
  open_shells.RecordCheck();
  const Workspace& workspace = call.workspace();
  const ConfinedDirectory state = TRY(OpenStateDirectory(workspace));
  return api::ShellOpenResponse{.path = workspace.path,
                                .state_directory = state.root(),
                                .workspace_id = workspace.id,
                                .owner_id = call.caller.owner_id,
                                .socket_directory = home.GetSocketDirectory(workspace.id),
                                .network = workspace.network};
}

}  // namespace penstock::handlers

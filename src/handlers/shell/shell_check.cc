#include "api/shell/shell_check.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/shell/open_shells.h"

namespace penstock::handlers {

Result<api::ShellCheckResponse> HandleShellCheck(RequestContext& call,
                                                 const api::ShellCheckRequest& request,
                                                 OpenShellTracker& open_shells, Catalog& catalog) {
  open_shells.RecordCheck();
  if (request.owner_id != call.caller.owner_id) {
    return MakeError(code::kForbidden,
                     Format("The workspace {} has a new owner.", call.workspace().name));
  }
  TRY(CheckCaller(catalog, call.caller, request.network));
  return {};
}

}  // namespace penstock::handlers

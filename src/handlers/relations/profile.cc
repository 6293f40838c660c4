#include "api/relations/profile.h"

#include "access/active_call.h"
#include "dispatch/request_context.h"
#include "services/relations/table_profiler.h"

namespace penstock::handlers {

Result<api::ProfileResponse> HandleProfile(RequestContext& call, const api::ProfileRequest& request,
                                           Catalog& catalog, const TableProfiler& profiler) {
  const Context context = call.context.WithTimeout(request.timeout);
  const Workspace& workspace = call.workspace();
  const TableReference table = TRY(ResolveTableReference(catalog, workspace, request.relation));
  TRY(call.active_call->BeginAudit(call.audit));
  api::ProfileResponse response =
      TRY(profiler.ProfileTable(workspace, table, request.top_count, context));
  call.audit.run_id = response.profile.run_id;
  call.audit.row_count = response.profile.row_count;
  return response;
}

}  // namespace penstock::handlers

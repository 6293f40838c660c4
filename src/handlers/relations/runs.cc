#include "api/relations/runs.h"

#include "dispatch/request_context.h"
#include "services/lineage/run_history.h"

namespace penstock::handlers {

Result<api::RunsResponse> HandleRuns(RequestContext& call, const api::RunsRequest& request,
                                     Catalog& catalog) {
  api::RunsResponse response;
  if (request.run_id) {
    response.run = DescribeRun(TRY(RequireRun(catalog, call.workspace(), *request.run_id)));
  } else {
    response.page = TRY(ListRunPage(catalog, call.workspace(), request));
  }
  return response;
}

}  // namespace penstock::handlers

#include "api/relations/refresh.h"

#include "api/cloud/inventory.h"
#include "api/query/query.h"
#include "dispatch/dispatcher.h"
#include "services/lineage/refresher.h"

namespace penstock::handlers {

Result<api::RefreshResponse> HandleRefresh(RequestContext& call, const api::RefreshRequest& request,
                                           Catalog& catalog, const Dispatcher& dispatcher) {
  // Each step is a separate call, with its own authorization and audit record.
  const auto run_step = [&](const RefreshStep& step) -> Result<api::QueryResponse> {
    const api::QueryRequest query = TRY(BuildRerunRequest(step, request.timeout));
    if (step.run.operation == api::kInventory.spec.name) {
      return dispatcher.CallOperation(call.caller, api::kInventory,
                                      {.name = query.name, .options = query.options}, call.context);
    }
    return dispatcher.CallOperation(call.caller, api::kQuery, query, call.context);
  };
  api::RefreshResponse response =
      TRY(RefreshRelation(catalog, call.workspace(), request.relation, run_step, call.context));
  call.audit.run_id = response.run_id;
  call.audit.row_count = response.row_count;
  return response;
}

}  // namespace penstock::handlers

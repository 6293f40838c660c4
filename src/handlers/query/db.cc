#include "api/query/db.h"

#include "dispatch/request_context.h"
#include "services/query/bounded_query_runner.h"

namespace penstock::handlers {

Result<api::DbResponse> HandleDb(RequestContext& call, const api::DbRequest& request,
                                 const BoundedQueryRunner& runner) {
  return runner.RunRequest(call, request);
}

}  // namespace penstock::handlers

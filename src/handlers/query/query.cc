#include "api/query/query.h"

#include "dispatch/request_context.h"
#include "services/query/query_response.h"
#include "services/query/query_runner.h"

namespace penstock::handlers {

Result<api::QueryResponse> HandleQuery(RequestContext& call, const api::QueryRequest& request,
                                       const QueryRunner& runner) {
  return BuildQueryResponse(TRY(runner.RunQuery(call, request, GetPreviewLimits(request.options))));
}

}  // namespace penstock::handlers

#include "api/query/data_query.h"

#include "dispatch/request_context.h"
#include "services/query/query_response.h"
#include "services/query/query_runner.h"

namespace penstock::handlers {

Result<api::DataQueryResponse> HandleDataQuery(RequestContext& call,
                                               const api::DataQueryRequest& request,
                                               const QueryRunner& runner) {
  const api::QueryRequest query{
      .name = request.connection_name, .file = request.query_file, .params = request.params};
  return BuildDataQueryResponse(TRY(runner.RunQuery(call, query, GetPreviewLimits(request))),
                                request);
}

}  // namespace penstock::handlers

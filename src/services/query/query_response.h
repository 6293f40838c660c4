#pragma once

#include "api/query/data_query.h"
#include "services/query/result_materializer.h"

// Converts a `MaterializedResult` to the responses of `query` and `data_query`. The result must
// have been materialized with the matching `GetPreviewLimits`.
namespace penstock {

PreviewLimits GetPreviewLimits(const api::ResultOptions& options);
api::QueryResponse BuildQueryResponse(MaterializedResult result);

PreviewLimits GetPreviewLimits(const api::DataQueryRequest& request);
// Without `request.max_rows`, keeps only the rows with which the response fits in
// `kDefaultReplyBytes`.
api::DataQueryResponse BuildDataQueryResponse(MaterializedResult result,
                                              const api::DataQueryRequest& request);

}  // namespace penstock

#pragma once

#include "api/query/query.h"
#include "services/query/result_materializer.h"

namespace penstock {

struct LoadedQuery {
  QueryRequest request;
  ResultProvenance provenance;  // Its `lineage` contains the `input_file`, if any.
};

// Reads the query, the parameters and the input data that `request` specifies. `connection_name` is
// the canonical form of `request.name`. Does not set the run id or the connection id.
Result<LoadedQuery> LoadQuery(const Workspace& workspace, const std::string& connection_name,
                              const api::QueryRequest& request, const Context& context);

}  // namespace penstock

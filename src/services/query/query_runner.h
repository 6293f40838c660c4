#pragma once

#include "api/query/query.h"
#include "services/query/duckdb_service.h"
#include "services/query/result_materializer.h"
#include "services/query/storage_query_service.h"
#include "services/search/name_suggester.h"

namespace penstock {

// Runs a query on a database, a storage connection or DUCKDB, and stores the result as a relation.
// Thread-safe.
class QueryRunner {
 public:
  QueryRunner(const ConnectionAuthorizer& authorizer, const DuckdbService& duckdb,
              const StorageQueryService& storage, const NameSuggester& suggester,
              const ResultMaterializer& materializer)
      : authorizer_(authorizer),
        duckdb_(duckdb),
        storage_(storage),
        suggester_(suggester),
        materializer_(materializer) {}

  // Authorizes the connection, and fills `call.audit`.
  Result<MaterializedResult> RunQuery(RequestContext& call, const api::QueryRequest& request,
                                      PreviewLimits preview_limits) const;

 private:
  Result<MaterializedResult> RunDuckdbQuery(RequestContext& call, const api::QueryRequest& request,
                                            PreviewLimits preview_limits) const;

  const ConnectionAuthorizer& authorizer_;
  const DuckdbService& duckdb_;
  const StorageQueryService& storage_;
  const NameSuggester& suggester_;
  const ResultMaterializer& materializer_;
};

}  // namespace penstock

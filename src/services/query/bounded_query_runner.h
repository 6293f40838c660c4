#pragma once

#include "api/query/db.h"
#include "services/query/duckdb_service.h"
#include "services/search/name_suggester.h"

namespace penstock {

class BoundedResult;

// Runs the read-only requests of the `db` tool, which have a row limit and store no relation.
// Thread-safe.
class BoundedQueryRunner {
 public:
  BoundedQueryRunner(Catalog& catalog, const ConnectionAuthorizer& authorizer,
                     const DuckdbService& duckdb, const NameSuggester& suggester)
      : catalog_(catalog), authorizer_(authorizer), duckdb_(duckdb), suggester_(suggester) {}

  // Authorizes the connection, fills `call.audit`, and records the run with its rows.
  Result<api::DbResponse> RunRequest(RequestContext& call, const api::DbRequest& request) const;

 private:
  // Returns nullopt for DUCKDB. The other two functions take that result as `access`.
  Result<std::optional<AuthorizedConnection>> AuthorizeDatabase(
      RequestContext& call, const api::DbRequest& request) const;
  Result<QueryOutcome> ExecuteQuery(RequestContext& call,
                                    const std::optional<AuthorizedConnection>& access,
                                    const api::DbRequest& request, BoundedResult& result) const;
  Result<QueryOutcome> InspectSchema(RequestContext& call,
                                     const std::optional<AuthorizedConnection>& access,
                                     const api::DbRequest& request, BoundedResult& result) const;

  Catalog& catalog_;
  const ConnectionAuthorizer& authorizer_;
  const DuckdbService& duckdb_;
  const NameSuggester& suggester_;
};

}  // namespace penstock

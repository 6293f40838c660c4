#pragma once

#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/search/search_indexer.h"

namespace penstock {

// Suggests corrections for the unknown table and column names in query errors. Thread-safe.
class NameSuggester {
 public:
  NameSuggester(Catalog& catalog, search::Index& index, const SearchIndexer& indexer,
                const ConnectionAuthorizer& authorizer)
      : catalog_(catalog), index_(index), indexer_(indexer), authorizer_(authorizer) {}

  // If `error` reports an unknown table or column and the connection has the `schema` grant,
  // prepends a next action with similar names. If the table exists in DUCKDB, reports that instead.
  Error AddSuggestions(RequestContext& call, const AuthorizedConnection& access,
                       const QueryRequest& request, Error error) const;

 private:
  Result<search::Source> LoadSchema(const AuthorizedConnection& access,
                                    std::chrono::milliseconds ttl,
                                    const Context& call_context) const;
  Result<std::vector<std::string>> SuggestNames(RequestContext& call, const Connection& connection,
                                                const QueryRequest& request,
                                                const search::Entry& unknown_entry,
                                                std::chrono::milliseconds ttl) const;

  Catalog& catalog_;
  search::Index& index_;
  const SearchIndexer& indexer_;
  const ConnectionAuthorizer& authorizer_;
};

}  // namespace penstock

#pragma once

#include "api/discovery/search.h"
#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/search/search_indexer.h"

namespace penstock {

// Searches the schemas, rules, query files and relations that an agent may read. Thread-safe.
class SearchService {
 public:
  SearchService(Catalog& catalog, search::Index& index, const SearchIndexer& indexer,
                const ConnectionAuthorizer& authorizer)
      : catalog_(catalog), index_(index), indexer_(indexer), authorizer_(authorizer) {}

  // Updates the outdated sources in the index first.
  Result<api::SearchResponse> Search(RequestContext& call, const api::SearchRequest& request) const;

 private:
  class Scope;

  Result<api::SearchResponse> SearchOnce(RequestContext& call, const api::SearchRequest& request,
                                         std::optional<search::Kind> kind) const;

  Catalog& catalog_;
  search::Index& index_;
  const SearchIndexer& indexer_;
  const ConnectionAuthorizer& authorizer_;
};

}  // namespace penstock

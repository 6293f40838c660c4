#include "api/discovery/search.h"

#include "dispatch/request_context.h"
#include "services/search/search_service.h"

namespace penstock::handlers {

Result<api::SearchResponse> HandleSearch(RequestContext& call, const api::SearchRequest& request,
                                         const SearchService& search_service) {
  return search_service.Search(call, request);
}

}  // namespace penstock::handlers

#include "api/relations/relations.h"

#include "dispatch/request_context.h"
#include "services/lineage/lineage_report.h"

namespace penstock::handlers {

Result<api::RelationsResponse> HandleRelations(RequestContext& call,
                                               const api::RelationsRequest& request,
                                               Catalog& catalog) {
  return DescribeRelations(catalog, call.workspace(), request, call.context);
}

}  // namespace penstock::handlers

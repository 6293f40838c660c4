#include "api/relations/lineage.h"

#include "dispatch/request_context.h"
#include "services/lineage/lineage_report.h"

namespace penstock::handlers {

Result<api::LineageResponse> HandleLineage(RequestContext& call,
                                           const api::RelationRequest& request, Catalog& catalog) {
  return DescribeLineage(catalog, call.workspace(), request.relation, call.context);
}

}  // namespace penstock::handlers

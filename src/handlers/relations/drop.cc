#include "api/relations/drop.h"

#include "base/format.h"
#include "base/text.h"
#include "dispatch/request_context.h"
#include "results/store.h"
#include "services/lineage/relation_lookup.h"

namespace penstock::handlers {

Result<api::DropResponse> HandleDrop(RequestContext& call, const api::RelationRequest& request,
                                     Catalog& catalog, ResultStore& results) {
  const Workspace& workspace = call.workspace();
  const Relation relation = TRY(RequireRelation(catalog, workspace, request.relation));
  TRY(results.Drop(workspace, relation.name));

  api::DropResponse response{.relation_name = relation.name,
                             .freed_bytes = relation.size_bytes,
                             .message = Format("Dropped {}, which frees {}.", relation.name,
                                               FormatByteSize(relation.size_bytes))};
  const auto dependents = TRY(ListDependentRelations(catalog, workspace, relation.name));
  if (!dependents.empty()) {
    response.warnings.push_back(Format("These dependent relations can no longer be refreshed: {}.",
                                       JoinStrings(dependents, ", ")));
  }
  return response;
}

}  // namespace penstock::handlers

#pragma once

#include "api/relations/lineage.h"
#include "api/relations/relations.h"
#include "base/context.h"
#include "catalog/workspaces.h"

// Converts a `LineageGraph` to the responses of `relations` and `lineage`.
namespace penstock {

Result<api::RelationsResponse> DescribeRelations(Catalog& catalog, const Workspace& workspace,
                                                 const api::RelationsRequest& request,
                                                 const Context& context);

Result<api::LineageResponse> DescribeLineage(Catalog& catalog, const Workspace& workspace,
                                             std::string_view relation_name,
                                             const Context& context);

}  // namespace penstock

#pragma once

#include "catalog/relations.h"
#include "catalog/workspaces.h"

namespace penstock {

// Returns the relation `name`, or fails with `not_found` and suggests similar names.
Result<Relation> RequireRelation(Catalog& catalog, const Workspace& workspace,
                                 std::string_view name);

// Returns the names of the relations that have the relation `name` as a direct input.
Result<std::vector<std::string>> ListDependentRelations(Catalog& catalog,
                                                        const Workspace& workspace,
                                                        std::string_view name);

}  // namespace penstock

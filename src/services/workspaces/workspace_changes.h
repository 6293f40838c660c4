#pragma once

#include "access/principal.h"
#include "api/workspaces/types.h"
#include "catalog/workspaces.h"

namespace penstock {

// Parses a size such as "500MiB" or "20 GB", in binary units, of at least 1 MiB.
Result<int64_t> ParseQuota(std::string_view text);

// Returns `workspace` with `changes` applied, if they are valid and `caller` may make them.
Result<Workspace> ApplyWorkspaceChanges(Catalog& catalog, const Principal& caller,
                                        Workspace workspace, const api::WorkspaceChanges& changes);

}  // namespace penstock

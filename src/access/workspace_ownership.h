#pragma once

#include "access/principal.h"

namespace penstock {

// Returns the workspace if `caller` owns it or is an admin. Another user's workspace gives
// `unknown_workspace`, as one that does not exist does.
Result<Workspace> GetOwnedWorkspace(Catalog& catalog, const Principal& caller,
                                    std::string_view name_or_id);

// Returns the owned workspace `name_or_id`, or the caller's only workspace if that is nullopt.
Result<Workspace> ResolveWorkspace(Catalog& catalog, const Principal& caller,
                                   const std::optional<std::string>& name_or_id);

}  // namespace penstock

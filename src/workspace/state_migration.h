#pragma once

#include "catalog/workspaces.h"

namespace penstock {

// Returns whether .penstock/ itself contains results or a DuckDB file, as in catalog format 1.
bool HasUnmigratedData(const fs::path& workspace_directory);

// Moves the regular files under the workspace's .penstock/ into its state directory. Each file is
// always complete in one of the two, so an interrupted call can be repeated. Call it only while the
// state directory has no `StateRecord`: afterwards .penstock/ is untrusted.
Result<> MigrateState(const Workspace& workspace);

}  // namespace penstock

#pragma once

#include <string>

#include "base/data_directory.h"
#include "catalog/workspaces.h"

namespace penstock {

// Returns the parent of the workspace directories that Penstock creates.
fs::path GetManagedWorkspaceRoot(const DataDirectory& data_directory);

// Returns `input_path` with a leading "~" expanded and symbolic links resolved. Fails unless the
// result is absolute and valid UTF-8.
Result<fs::path> ResolveWorkspacePath(std::string input_path);

// Fails if `workspace.path` overlaps trusted files or another workspace, because an agent can write
// every file in its workspace. Also fails if another workspace has the name `workspace.name`.
Result<> ValidateWorkspaceLocation(Catalog& catalog, const DataDirectory& data_directory,
                                   const Workspace& workspace);

}  // namespace penstock

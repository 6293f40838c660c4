#pragma once

#include <string_view>

#include "base/confined_directory.h"
#include "catalog/workspaces.h"

namespace penstock {

// The name under which a workspace exposes its state directory, read-only. See workspace/state.h.
inline constexpr std::string_view kStateLinkDirectory = ".penstock";

// Opens the workspace with the agent's permissions: writes to .penstock and .git are rejected.
// Paths under .penstock resolve to the state directory, regardless of what the workspace has there.
Result<ConfinedDirectory> OpenWorkspace(const Workspace& workspace);
Result<ConfinedDirectory> OpenWorkspace(Catalog& catalog, std::string_view id);

// Opens the workspace's state directory for Penstock's own writes. It first completes a pending
// migration, and restores the symbolic links in .penstock if they have changed. Thread-safe.
Result<ConfinedDirectory> OpenStateDirectory(const Workspace& workspace);

// Converts an agent's `path` (relative, absolute, or under /workspace) to a path relative to the
// workspace root. Below the root the check is lexical; `ConfinedDirectory` checks symbolic links.
Result<fs::path> MakeWorkspaceRelative(const Workspace& workspace, std::string_view path);

// Returns "connections/<connection_name>".
fs::path GetConnectionDirectory(std::string_view connection_name);

}  // namespace penstock

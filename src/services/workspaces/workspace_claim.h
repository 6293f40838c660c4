#pragma once

#include "catalog/workspaces.h"

namespace penstock {

struct DirectoryLock {
  Fd descriptor;  // While it is open, no other home can register the directory.
  std::vector<std::string> warnings;
};

// Fails with `already_exists` if `workspace.path`, which must exist, belongs to a workspace other
// than `workspace`, in this home or another. Keep the result until the state links are written.
Result<DirectoryLock> LockUnclaimedDirectory(Catalog& catalog, const Workspace& workspace);

}  // namespace penstock

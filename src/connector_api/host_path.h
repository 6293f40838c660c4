#pragma once

#include "base/files.h"
#include "connector_api/spec.h"

namespace penstock {

struct ResolvedHostPath {
  fs::path path;
  fs::path workspace;  // The workspace that contains `path`, or empty if there is none.
};

// Resolves the symbolic links in `path` until it enters a workspace. Links inside a workspace are
// controlled by the agent, so they are not followed.
ResolvedHostPath FollowTrustedLinks(const ConnectionConfig& config, const fs::path& path);

}  // namespace penstock

#pragma once

#include <string>

#include "base/files.h"

namespace penstock::engine {

// DuckDB treats an entire path as a glob pattern, including the prefix `host_workspace`, which is
// the workspace's path outside the sandbox. If that prefix contains a wildcard character, replaces
// it with /workspace in each string literal of the statement `text` that is an input path.
Result<std::string> RewriteHostPaths(std::string text, const fs::path& host_workspace);

}  // namespace penstock::engine

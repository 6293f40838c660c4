#pragma once

#include <string>

#include "base/files.h"
#include "duckdb_adapter/database.h"
#include "engine/worker/statement.h"

namespace penstock::engine {

// Validates the output path of `statement`, and returns the SQL with the resolved path substituted.
// The sandbox protects stored results and files outside the workspace, but cannot protect the
// engine's own database and write-ahead log. `host_workspace` is the workspace's path outside the
// sandbox.
Result<std::string> EnforceWritePathPolicy(const Statement& statement,
                                           const fs::path& host_workspace,
                                           duckdb_connection connection);

}  // namespace penstock::engine

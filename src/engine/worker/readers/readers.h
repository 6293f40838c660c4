#pragma once

#include "base/files.h"
#include "duckdb_adapter/database.h"

// The engine's CSV, JSON, Excel and Parquet readers, which infer for each column a type that
// represents all of its values. They run in the sandbox, with /workspace as the working directory.
namespace penstock::engine {

// Adds table functions and replacement scans, once, before any query. `host_workspace` is the
// workspace's path outside the sandbox.
Result<> RegisterReaders(duckdb_database database, duckdb_connection connection,
                         const fs::path& host_workspace);

}  // namespace penstock::engine

#pragma once

#include <string>
#include <vector>

#include "duckdb_adapter/database.h"
#include "engine/worker/statement.h"

namespace penstock::engine {

// Rewrites the statement `text`, written for a standard DuckDB, so that it runs in the engine with
// no loss of precision. Returns the SQL to execute, and appends any warnings to `warnings`.
Result<std::string> RewriteForCompatibility(std::string_view text, duckdb_connection connection,
                                            std::vector<std::string>& warnings);

}  // namespace penstock::engine

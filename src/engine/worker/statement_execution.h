#pragma once

#include <string>
#include <vector>

#include "duckdb_adapter/database.h"
#include "engine/worker/parquet_scan/scan_context.h"

namespace penstock::engine {

// Starts the statement `text`, which is from `RewriteForReaders`, and returns its rows as a stream.
// Binds it again for each Parquet virtual column that it needs. `scan_context` must be this
// thread's current context, and must outlive the rows. Appends any warnings to `warnings`.
Result<duck::QueryResult> StartStatement(std::string text, duckdb_connection connection,
                                         ScanContext& scan_context,
                                         std::vector<std::string>& warnings);

// Reads `rows` to the end, which completes the statement.
Result<> DiscardRows(duck::QueryResult& rows);

}  // namespace penstock::engine

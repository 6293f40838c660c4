#pragma once

#include <optional>
#include <string>

#include "engine/worker/parquet_scan/scan_context.h"

// DuckDB's reader has virtual columns, such as `filename`, which a query can name and `*` omits. A
// subquery cannot have virtual columns, so a statement that fails on a missing one is bound again
// with that column added to its Parquet scans and excluded from its `*` expressions.
namespace penstock::engine {

// Returns the virtual column that `error` reports as missing, unless `context` already adds it.
std::optional<std::string> FindMissingVirtualColumn(const Error& error, const ScanContext& context);

// Excludes `column_name` from the stars of each SELECT that scans Parquet and names that column.
// `text` is from RewriteForReaders.
Result<std::string> ExcludeFromStars(std::string_view text, const std::string& column_name);

}  // namespace penstock::engine

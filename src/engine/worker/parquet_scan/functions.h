#pragma once

#include <memory>

#include "engine/worker/readers/tables.h"

// A Parquet scan is `query(penstock_parquet_query(arguments))`. DuckDB evaluates that argument each
// time that it binds the scan, including in a view, and substitutes the resulting SELECT.
namespace penstock::engine {

// The argument is a JSON object with `paths` (a path or a list) and `options` (of `read_parquet`).
inline constexpr const char* kParquetQueryFunction = "penstock_parquet_query";

Result<> RegisterParquetQueryFunction(duckdb_connection connection,
                                      const std::shared_ptr<FileTables>& tables);

// Registers the SQL function named by `parquet_files::kValueFunction`.
Result<> RegisterParquetValueFunction(duckdb_connection connection);

}  // namespace penstock::engine

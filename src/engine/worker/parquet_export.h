#pragma once

#include <string>
#include <vector>

#include "duckdb_adapter/database.h"
#include "engine/worker/statement.h"

// Prevents lossy type conversions in statements that write Parquet.
namespace penstock::engine {

// Returns whether a COPY uses the Parquet format. `path_index` is the token index of its path.
bool IsParquetCopy(const Statement& statement, size_t path_index);

// Returns the text of the COPY `statement`. If it writes Parquet, each column that DuckDB would
// write inexactly is cast to a lossless type.
Result<std::string> AddLosslessCasts(const Statement& statement, duckdb_connection connection,
                                     std::vector<std::string>& warnings);

// Fails if an EXPORT DATABASE would write a column to Parquet inexactly.
Result<> RejectLossyExport(const Statement& statement, duckdb_connection connection);

}  // namespace penstock::engine

#pragma once

#include "duckdb_adapter/database.h"
#include "engine/worker/statement.h"

// DuckDB's `median` and the other interpolating aggregates truncate to a DECIMAL operand's scale,
// so the median of 0.1 and 0.2 is 0.1. The engine passes them a DOUBLE, which `avg` also returns.
namespace penstock::engine {

// Returns the text of `statement` with each such operand wrapped in a temporary macro, which is
// defined on `connection`. The database file format cannot store that macro, so the definition of
// a persistent view or macro is returned unchanged.
Result<std::string> WrapInterpolatedOperands(const Statement& statement,
                                             duckdb_connection connection);

// Removes the wrapper macro from `column_name`, which DuckDB generated from an expression.
std::string UnwrapColumnName(std::string column_name);

}  // namespace penstock::engine

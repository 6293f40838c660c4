#pragma once

#include "duckdb_adapter/database.h"
#include "engine/worker/statement.h"

namespace penstock::engine {

// Extracts the inputs of `statement` with DuckDB's parser. Unresolved inputs go in `Trace::gaps`.
Trace TraceStatement(const Statement& statement, duckdb_connection connection);

}  // namespace penstock::engine

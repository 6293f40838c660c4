#pragma once

#include "engine/worker/parquet_scan/scan_context.h"
#include "engine/worker/statement.h"

// The type of some Parquet columns depends on their values. A statement is first bound with those
// columns deferred, so that their values are read only if the statement uses them.
namespace penstock::engine {

// Returns whether the plan of `statement` lists every column whose type or values it depends on.
bool CanDeferColumns(const Statement& statement);

// Call this if preparing `statement` deferred any column. Updates `context` so that the next bind
// defers only unused columns, and returns whether `statement` must be prepared again.
bool RequireUsedColumns(const Statement& statement, duckdb_connection connection,
                        ScanContext& context);

}  // namespace penstock::engine

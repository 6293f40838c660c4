#pragma once

#include "duckdb_adapter/database.h"

namespace penstock::engine {

// Applies `RewriteForReaders` to stored views that call a DuckDB reader directly, which exist in
// databases from earlier releases. A view that cannot be bound is retried on the next call.
Result<> UpgradeStoredViews(duckdb_connection connection);

}  // namespace penstock::engine

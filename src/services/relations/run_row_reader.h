#pragma once

#include "api/relations/runs_rows.h"
#include "services/query/duckdb_service.h"

namespace penstock {

// Reads the rows of past runs, from their relation or from the run history. Thread-safe.
class RunRowReader {
 public:
  RunRowReader(Catalog& catalog, const DuckdbService& duckdb)
      : catalog_(catalog), duckdb_(duckdb) {}

  // Returns nullopt if the run failed, or if its relation was replaced or dropped.
  Result<std::optional<api::RunRowPage>> ReadPage(const Workspace& workspace,
                                                  const api::RunRowsRequest& request,
                                                  const Context& context) const;

 private:
  Catalog& catalog_;
  const DuckdbService& duckdb_;
};

}  // namespace penstock

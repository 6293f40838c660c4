#pragma once

#include "api/relations/profile.h"
#include "services/relations/table_reference.h"

namespace penstock {

// Computes exact column statistics in the workspace's engine. Thread-safe.
class TableProfiler {
 public:
  TableProfiler(Catalog& catalog, const DuckdbService& duckdb)
      : catalog_(catalog), duckdb_(duckdb) {}

  // Saves the complete profile under connections/<name>/profile/, and returns the columns that fit
  // in a response. `top_count` is the number of most frequent values for each column.
  Result<api::ProfileResponse> ProfileTable(const Workspace& workspace, const TableReference& table,
                                            size_t top_count, const Context& context) const;

 private:
  Result<api::TableProfile> ComputeProfile(const Workspace& workspace, const TableReference& table,
                                           size_t top_count, const Context& context) const;

  Catalog& catalog_;
  const DuckdbService& duckdb_;
};

}  // namespace penstock

#pragma once

#include <optional>
#include <string>

#include "results/result_schema.h"
#include "services/query/duckdb_service.h"

namespace penstock {

// Refers to a relation, or to a table or view that the agent created.
struct TableReference {
  std::string name;
  std::string connection;
  std::string run_id;                // Empty for a table or a view.
  std::optional<int64_t> row_count;  // Absent for a table or a view.

  // Returns `name` as a quoted SQL identifier, qualified with its schema if it has one.
  std::string FormatQuotedName() const;
};

// Fails with `not_found` and suggests similar names if `name` does not exist.
Result<TableReference> ResolveTableReference(Catalog& catalog, const Workspace& workspace,
                                             std::string_view name);

Result<ResultSchema> ReadTableSchema(const DuckdbService& duckdb, const Workspace& workspace,
                                     const TableReference& table, const Context& context);

}  // namespace penstock

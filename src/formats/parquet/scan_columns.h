#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "formats/parquet/inspector.h"

namespace penstock::parquet_files {

// The files that share one FileSchema.
struct SchemaGroup {
  const FileSchema* schema = nullptr;
  InspectedFiles files;
};

// One column of a scan over several schemas.
struct ScanColumn {
  std::string name;
  std::vector<std::string> expressions;  // SQL for its exact values, for each SchemaGroup.
  size_t file_count = 0;                 // The number of files that have the column.
};

struct ScanColumns {
  std::vector<ScanColumn> columns;
  std::vector<std::string> warnings;
  std::set<std::string> deferred_names;  // The lowercase names of the deferred columns.
};

// Returns whether the column with the given lowercase name may be unused by the statement.
using CanDefer = std::function<bool(const std::string&)>;

// Matches the columns of `groups` by name, ignoring case. A column is deferred if `can_defer`
// allows it and its type would need a pass over its data, or a warning. It then has a provisional
// type, and raises an error if it is evaluated.
Result<ScanColumns> PlanColumns(const std::vector<SchemaGroup>& groups, const CanDefer& can_defer,
                                const Context& context);

// Returns the alias that the expressions expect for a stored column. It differs from `column_name`
// where that would hide one of DuckDB's virtual columns, and then begins with `column_name` and a
// dot.
std::string GetColumnAlias(const std::string& column_name);

inline const std::vector<std::string> kVirtualColumns = {"filename", "file_row_number",
                                                         "file_index"};

}  // namespace penstock::parquet_files

#pragma once

#include "formats/parquet/scan_columns.h"
#include "formats/parquet/scan_options.h"

namespace penstock::parquet_files {

struct ScanQuery {
  std::string sql;
  std::vector<std::string> warnings;
  std::set<std::string> deferred_names;  // See `ScanColumns::deferred_names`.
};

struct ScanRequest {
  const InspectedFiles& files;
  ScanOptions options;
  // The members of `kVirtualColumns` to add, unless a stored column has the same name.
  std::set<std::string> virtual_columns;
  CanDefer can_defer;
  // Returns a glob that currently matches exactly `files`, or an empty string. DuckDB binds a glob
  // much faster than a long list of paths, because it checks access to each path.
  std::function<std::string()> find_equivalent_glob;
};

// Builds the SELECT that returns the exact rows of `request.files`, in order. It calls DuckDB's
// reader once for each run of consecutive files with the same schema and options, so filters and
// projections are pushed down.
Result<ScanQuery> BuildScanQuery(const ScanRequest& request, const Context& context);

}  // namespace penstock::parquet_files

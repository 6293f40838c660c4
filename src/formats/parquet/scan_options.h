#pragma once

#include <map>
#include <string>

#include "base/json.h"

namespace penstock::parquet_files {

// The named arguments of `read_parquet`, with the same semantics as in DuckDB.
struct ScanOptions {
  std::string filename_column;  // Empty if no file name column is added.
  bool file_row_number = false;
  bool with_ordinality = false;  // The call is followed by WITH ORDINALITY.
  bool union_by_name = false;    // Only silences the warning about a missing column.
  bool binary_as_string = false;
  // If false, DuckDB's filters and max() rely on float statistics, which exclude NaN.
  bool can_have_nan = true;
  bool hive_partitioning = true;
  bool hive_types_autocast = true;
  std::map<std::string, std::string> hive_types;  // Type names by lowercase key.
};

// `arguments` is an object with lowercase keys. Fails on a name or a value that is not valid.
Result<ScanOptions> ParseScanOptions(const Json& arguments);

}  // namespace penstock::parquet_files

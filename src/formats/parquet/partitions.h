#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/parquet/scan_options.h"

namespace penstock::parquet_files {

// Maps the key of each `key=value` directory in a path to its percent-decoded value (nullopt:
// NULL).
using PartitionValues = std::map<std::string, std::optional<std::string>>;

struct Partitions {
  std::vector<PartitionValues> values;            // Parallel to `paths`.
  std::map<std::string, std::string> type_names;  // The type of every key that occurs in any path.
};

// A key is BIGINT, DATE or TIMESTAMP only if that type prints each of its values back unchanged.
// DuckDB's own detection reads 0x10 as 16, and inf as a date.
Result<Partitions> FindPartitions(const std::vector<std::string>& paths,
                                  const ScanOptions& options);

}  // namespace penstock::parquet_files

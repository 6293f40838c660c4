#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "columnar/type.h"

namespace penstock::tabular {

// The reader options that the user specified. Unset options are detected from the file.
struct Options {
  // Text files.
  std::string encoding;
  std::optional<std::string> delimiter;
  std::optional<std::string> quote;
  std::optional<std::string> escape;
  std::string comment;
  bool quoted_nulls = true;
  bool null_padding = false;
  bool ignore_errors = false;
  std::vector<std::string> not_null_columns;

  // JSON.
  std::optional<bool> is_array;
  std::optional<bool> records;
  int64_t max_depth = INT64_MAX;  // Values at this nesting depth get the JSON type.

  // Workbooks.
  std::string sheet;
  std::optional<int64_t> sheet_number;  // 1-based.
  std::string range;

  // Table position.
  std::optional<int64_t> skip;
  std::optional<bool> header;
  bool stop_at_empty = false;

  // Value formats.
  std::vector<std::string> null_texts;
  char decimal_mark = 0;
  std::vector<std::string> time_formats;  // In strptime syntax.

  // Column names and types.
  std::vector<std::string> names;
  bool normalize_names = false;
  bool all_text = false;
  struct TypeOverride {
    std::string column;  // If empty, the entry's position selects the column.
    Type type;
  };
  std::vector<TypeOverride> types;

  // Multi-file reads.
  bool union_by_name = false;
  std::string filename_column;
  bool hive_partitioning = true;
  bool infers_partition_types = true;
  std::vector<TypeOverride> partition_types;
};

}  // namespace penstock::tabular

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "duckdb_adapter/database.h"
#include "formats/tabular/options.h"

// Parses the readers' named arguments, which have DuckDB's names wherever it has an equivalent.
namespace penstock::engine {

enum class ReaderKind : unsigned { kCsv = 1, kJson = 2, kXlsx = 4, kSheets = 8 };

std::vector<std::string> ListOptionNames(ReaderKind reader);

struct BoundOptions {
  tabular::Options options;
  std::string cache_key;  // Equal for two calls only if their options are equal.
};

// Parses the named arguments of `call`. `database` resolves type names.
Result<BoundOptions> ReadOptions(ReaderKind reader, duckdb_bind_info call,
                                 duckdb_database database);

// Returns `value` as one string, or one string per element if it is a list. NULLs are omitted.
std::vector<std::string> GetStrings(duckdb_value value);

}  // namespace penstock::engine

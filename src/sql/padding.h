#pragma once

#include <string_view>

namespace penstock::sql {

// Returns a CHAR(n) `value` without its trailing spaces. Servers ignore them in comparisons and
// DuckDB does not, so a relation stores the value unpadded.
inline std::string_view TrimCharPadding(std::string_view value) {
  return value.substr(0, value.find_last_not_of(' ') + 1);
}

}  // namespace penstock::sql

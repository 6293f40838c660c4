#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "formats/tabular/cell.h"

namespace penstock::tabular {

inline constexpr size_t kMaxColumns = 10'000;

struct Row {
  std::vector<Cell> cells;
  int64_t line = 0;              // The 1-based line or sheet row on which the row begins.
  std::string_view parse_error;  // Empty unless the row is malformed.
  bool has_quotes = false;
};

// Reads the raw rows of a CSV file or a sheet, including titles and headers.
class RowReader {
 public:
  virtual ~RowReader() = default;

  // Returns false after the last row. The cells' text is valid until the next call.
  [[nodiscard]] virtual Result<bool> Next(Row& row) = 0;

  // Returns the name of the column at `index` for a table that has no header.
  virtual std::string GetDefaultColumnName(size_t index, size_t column_count) const = 0;
  // The CSV delimiter. It is empty for a sheet, whose rows may have any length.
  virtual std::string_view delimiter() const { return {}; }
  // The list is complete only after `Next` has returned false.
  virtual std::vector<std::string> GetWarnings() const { return {}; }
};

}  // namespace penstock::tabular

#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"
#include "columnar/column.h"

// Reads files as tables. Type inference reads each file completely before the first row is
// returned.
namespace penstock::tabular {

struct TableColumn {
  std::string name;
  Type type;
  std::string ambiguity_error;  // If not empty, scanning this column fails with this message.
  std::string warning;          // Reported only if the column is selected.
  bool is_missing_in_a_file = false;
};

// Appends the next row to `columns`, or returns false at the end. `columns` has one pointer for
// each table column, which is null if that column is not projected.
using RowAppender = std::move_only_function<Result<bool>(std::span<Column* const> columns)>;

struct Table {
  std::vector<TableColumn> columns;
  std::vector<std::string> warnings;
  uint64_t row_count = 0;
  size_t file_count = 1;
  std::function<Result<RowAppender>(size_t file_index)> open;
};

std::unexpected<Error> MakeFileChangedError(std::string_view name);
std::unexpected<Error> MakeColumnLimitError(std::string_view name);

}  // namespace penstock::tabular

#pragma once

#include <span>
#include <vector>

#include "columnar/batch.h"
#include "formats/tabular/table.h"

namespace penstock::tabular {

// One pass over some columns of a table, which must outlive it.
class TableScan {
 public:
  // Fails if a column in `column_indexes` has an `ambiguity_error`.
  static Result<TableScan> Start(const Table& table, std::span<const size_t> column_indexes);

  // Returns up to `max_rows` rows, or an empty batch at the end. It is valid until the next call.
  Result<const Batch*> Next(size_t max_rows);

 private:
  explicit TableScan(const Table& table) : table_(&table) {}

  const Table* table_;
  Batch batch_;
  std::vector<Column*> columns_;
  RowAppender append_;
  size_t next_file_ = 0;
};

}  // namespace penstock::tabular

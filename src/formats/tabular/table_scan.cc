#include "formats/tabular/table_scan.h"

namespace penstock::tabular {

Result<TableScan> TableScan::Start(const Table& table, std::span<const size_t> column_indexes) {
  TableScan scan(table);
  scan.columns_.resize(table.columns.size());
  scan.batch_.fields.reserve(column_indexes.size());
  for (const size_t index : column_indexes) {
    const TableColumn& column = table.columns[index];
    if (!column.ambiguity_error.empty()) {
      return MakeError(
          code::kInvalidInput, column.ambiguity_error,
          {"Add the option to the reader's call, or set all_varchar = true.",
           "An option applies to every file of the call. If the files differ, read this "
           "one in a separate call."});
    }
    scan.batch_.fields.push_back({column.name, Column(column.type)});
    scan.columns_[index] = &scan.batch_.fields.back().column;
  }
  return scan;
}

Result<const Batch*> TableScan::Next(size_t max_rows) {
  constexpr size_t kSizeCheckIntervalRows = 16;
  batch_.Clear();
  for (size_t row_count = 0; row_count < max_rows;) {
    if (!append_) {
      if (next_file_ == table_->file_count) break;
      append_ = TRY(table_->open(next_file_++));
    }
    if (!TRY(append_(columns_))) {
      append_ = nullptr;
    } else if (++row_count % kSizeCheckIntervalRows == 0 &&
               batch_.GetByteSize() >= Batch::kTargetBytes) {
      break;
    }
  }
  return &batch_;
}

}  // namespace penstock::tabular

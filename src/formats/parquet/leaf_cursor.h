#pragma once

#include <memory>
#include <optional>
#include <span>

#include "formats/parquet/leaf_reader.h"

namespace penstock::parquet_files {

// Looks up a leaf's values by position. Lookups in file order decode each page once; a lookup that
// goes backward decodes its row group again.
class LeafCursor {
 public:
  explicit LeafCursor(std::unique_ptr<LeafReader> reader);

  // Returns whether `row` is in the open row group, at or after the last lookup.
  bool CanAdvanceTo(int64_t row) const { return row >= position_[0] && row < row_group_end_; }
  bool IsAtEndOfFile() const {
    return row_group_ends_.empty() || position_[0] + 1 >= row_group_ends_.back();
  }

  // `position` is a row index, then a 1-based index for each list or map around the leaf, from the
  // outermost. Returns nullopt for NULL. The value is valid until the next call.
  Result<std::optional<std::string_view>> GetValue(std::span<const int64_t> position);

 private:
  Result<> SeekToRowGroup(int64_t row);
  Result<> AdvanceEntry();

  std::unique_ptr<LeafReader> reader_;
  std::vector<int64_t> row_group_ends_;
  int64_t row_group_end_ = 0;
  std::vector<int64_t> position_ = {0};  // The position of the current entry.
  std::optional<std::string_view> value_;
  LeafBatch batch_;
  size_t next_entry_ = 0;
  size_t next_value_ = 0;
};

}  // namespace penstock::parquet_files

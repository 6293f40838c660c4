#include "formats/parquet/leaf_cursor.h"

#include <algorithm>
#include <numeric>

namespace penstock::parquet_files {
namespace {

std::unexpected<Error> MakeMissingEntryError() {
  return MakeError(
      code::kInvalidInput,
      "The entries of a Parquet column chunk do not match the file's row count or nesting.");
}

}  // namespace

LeafCursor::LeafCursor(std::unique_ptr<LeafReader> reader)
    : reader_(std::move(reader)), row_group_ends_(reader_->GetRowGroupSizes()) {
  std::partial_sum(row_group_ends_.begin(), row_group_ends_.end(), row_group_ends_.begin());
}

Result<> LeafCursor::SeekToRowGroup(int64_t row) {
  const auto end = std::ranges::upper_bound(row_group_ends_, row);
  if (end == row_group_ends_.end()) return MakeMissingEntryError();
  TRY(reader_->OpenRowGroup(end - row_group_ends_.begin()));
  row_group_end_ = *end;
  position_[0] = (end == row_group_ends_.begin() ? 0 : *(end - 1)) - 1;
  next_entry_ = batch_.has_value.size();
  return AdvanceEntry();
}

Result<> LeafCursor::AdvanceEntry() {
  if (next_entry_ == batch_.has_value.size()) {
    TRY(reader_->ReadBatch(batch_));
    next_entry_ = next_value_ = 0;
    if (batch_.has_value.empty()) return MakeMissingEntryError();
  }
  const auto level = static_cast<size_t>(batch_.repetition_levels[next_entry_]);
  if (level >= position_.size()) return MakeMissingEntryError();
  ++position_[level];
  std::fill(position_.begin() + level + 1, position_.end(), 1);
  value_.reset();
  if (batch_.has_value[next_entry_++]) value_ = batch_.values[next_value_++];
  return {};
}

Result<std::optional<std::string_view>> LeafCursor::GetValue(std::span<const int64_t> position) {
  if (position.size() != position_.size() || !CanAdvanceTo(position[0]) ||
      std::ranges::lexicographical_compare(position, position_)) {
    position_.resize(position.size());
    TRY(SeekToRowGroup(position[0]));
  }
  while (std::ranges::lexicographical_compare(position_, position)) TRY(AdvanceEntry());
  if (!std::ranges::equal(position_, position)) return MakeMissingEntryError();
  return value_;
}

}  // namespace penstock::parquet_files

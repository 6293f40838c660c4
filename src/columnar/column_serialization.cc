#include <algorithm>

#include "columnar/column.h"
#include "columnar/convert.h"

// A serialized column consists of a has-nulls byte, one null flag byte for each row if that is set,
// the end offsets if the type has them, the values, and the child columns.
namespace penstock {
namespace {

bool ConsumeBytes(std::string_view& bytes, size_t count, size_t width, Buffer& destination) {
  if (count > bytes.size() / width) return false;
  bytes.remove_prefix(bytes.copy(destination.Extend(count * width), count * width));
  return true;
}

bool AreValuesUtf8(const Column& column, std::string_view bytes) {
  for (size_t row = 0; row < column.size(); ++row) {
    const size_t end = column.GetEndOffset(row);
    if (end < bytes.size() && (bytes[end] & 0xC0) == 0x80) return false;
  }
  return IsUtf8(bytes);
}

}  // namespace

void Column::Serialize(std::string& out) const {
  out += static_cast<char>(HasNulls());
  if (HasNulls()) out.append(nulls_.begin(), nulls_.end()).append(size_ - nulls_.size(), '\0');
  out.append(end_offsets_.data(), end_offsets_.size()).append(values_.data(), values_.size());
  for (const Column& child : children_) child.Serialize(out);
}

bool Column::Deserialize(std::string_view& bytes, size_t row_count) {
  if (bytes.empty()) return false;
  const size_t null_flag_count = bytes[0] != 0 ? row_count : 0;
  if (null_flag_count >= bytes.size()) return false;
  nulls_.assign(bytes.begin() + 1, bytes.begin() + 1 + null_flag_count);
  bytes.remove_prefix(1 + null_flag_count);
  size_ = row_count;

  if (const size_t width = GetByteWidth(type_); width > 0) {
    return ConsumeBytes(bytes, row_count, width, values_) &&
           (type_.id != TypeId::kBoolean ||
            std::all_of(data(), data() + row_count, [](char c) { return c == 0 || c == 1; }));
  }
  size_t element_count = row_count;
  if (type_.id != TypeId::kStruct) {
    if (!ConsumeBytes(bytes, row_count, sizeof(size_t), end_offsets_)) return false;
    const auto* end_offsets = reinterpret_cast<const size_t*>(end_offsets_.data());
    if (!std::is_sorted(end_offsets, end_offsets + row_count)) return false;
    element_count = GetBeginOffset(row_count);
  }
  if (children_.empty()) {
    return ConsumeBytes(bytes, element_count, 1, values_) &&
           (type_.id == TypeId::kBlob || AreValuesUtf8(*this, {data(), element_count}));
  }
  return std::ranges::all_of(
      children_, [&](Column& child) { return child.Deserialize(bytes, element_count); });
}

}  // namespace penstock

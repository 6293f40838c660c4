#pragma once

#include <cstdlib>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/handle.h"
#include "columnar/type.h"

namespace penstock {

// A growable byte buffer that does not zero new memory, with an inline append path.
class Buffer {
 public:
  char* data() { return bytes_.get(); }
  const char* data() const { return bytes_.get(); }
  size_t size() const { return size_; }

  // Appends `count` uninitialized bytes, and returns a pointer to them.
  char* Extend(size_t count) {
    if (size_ + count >= capacity_) [[unlikely]] {
      Grow(size_ + count);
    }
    return data() + std::exchange(size_, size_ + count);
  }
  void Truncate(size_t size) { size_ = size; }

 private:
  void Grow(size_t min_capacity);

  Handle<char, std::free> bytes_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

// The values of one column of a batch. `TypeId` lists the C++ value type of each column type.
class Column {
 public:
  explicit Column(Type type = {});

  const Type& type() const { return type_; }
  size_t size() const { return size_; }
  size_t GetByteSize() const;

  template <class T>
  void Append(T value) {
    std::memcpy(values_.Extend(sizeof value), &value, sizeof value);
    ++size_;
  }
  // Returns false, and appends nothing, if `value` is nullopt.
  template <class T>
  bool AppendIfPresent(const std::optional<T>& value) {
    if (value) Append(*value);
    return value.has_value();
  }
  // Appends `count` fixed-width values that have the layout of `data()`.
  void AppendValues(const char* values, size_t count);
  void AppendBytes(std::string_view bytes) {
    bytes.copy(values_.Extend(bytes.size()), bytes.size());
    AppendEndOffset(values_.size());
  }
  // Stores `unscaled` as int64_t or Int128, depending on the type's precision.
  void AppendDecimal(Int128 unscaled) {
    type_.precision <= 18 ? Append(static_cast<int64_t>(unscaled)) : Append(unscaled);
  }
  // Completes one list, map or struct value whose elements have been appended to the children.
  void FinishNestedValue();
  // For a struct, this appends NULL to each child too.
  void AppendNull();
  // Removes the rows from index `size` on, and the elements of any incomplete nested value. Keeps
  // the capacity.
  void Truncate(size_t size);

  bool HasNulls() const { return !nulls_.empty(); }
  bool IsNull(size_t row) const { return row < nulls_.size() && nulls_[row]; }
  template <class T>
  T Get(size_t row) const {
    T value;
    std::memcpy(&value, values_.data() + row * sizeof value, sizeof value);
    return value;
  }
  Int128 GetDecimal(size_t row) const {
    return type_.precision <= 18 ? Get<int64_t>(row) : Get<Int128>(row);
  }
  std::string_view GetBytes(size_t row) const {
    return {values_.data() + GetBeginOffset(row), GetEndOffset(row) - GetBeginOffset(row)};
  }
  // Return the range of a value's bytes, or of a list's or map's rows in the child columns.
  size_t GetBeginOffset(size_t row) const { return row == 0 ? 0 : GetEndOffset(row - 1); }
  size_t GetEndOffset(size_t row) const {
    return reinterpret_cast<const size_t*>(end_offsets_.data())[row];
  }
  // Returns the contiguous fixed-width values. The bytes of a NULL are zero.
  const char* data() const { return values_.data(); }

  Column& child(size_t index = 0) { return children_[index]; }
  const Column& child(size_t index = 0) const { return children_[index]; }

  // The format is for IPC between processes of the same build. `Deserialize` fills an empty column
  // of the same type from the front of `bytes`, which is untrusted input. If it returns false, the
  // column must not be used.
  void Serialize(std::string& out) const;
  [[nodiscard]] bool Deserialize(std::string_view& bytes, size_t row_count);

 private:
  void AppendEndOffset(size_t end) {
    std::memcpy(end_offsets_.Extend(sizeof end), &end, sizeof end);
    ++size_;
  }

  Type type_;
  size_t size_ = 0;
  Buffer values_;
  Buffer end_offsets_;
  std::vector<bool> nulls_;  // Extends only to the last NULL row.
  std::vector<Column> children_;
};

}  // namespace penstock

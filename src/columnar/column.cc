#include "columnar/column.h"

#include <algorithm>
#include <new>

namespace penstock {

void Buffer::Grow(size_t min_capacity) {
  const size_t capacity = std::max({min_capacity + 1, capacity_ * 2, size_t{256}});
  void* new_bytes = std::realloc(bytes_.get(), capacity);
  if (new_bytes == nullptr) throw std::bad_alloc();
  std::ignore = bytes_.release();
  bytes_.reset(static_cast<char*>(new_bytes));
  capacity_ = capacity;
}

Column::Column(Type type) : type_(std::move(type)) {
  for (const Type& child : type_.children) children_.emplace_back(child);
}

size_t Column::GetByteSize() const {
  size_t bytes = values_.size() + end_offsets_.size();
  for (const Column& child : children_) bytes += child.GetByteSize();
  return bytes;
}

void Column::AppendValues(const char* values, size_t count) {
  const size_t bytes = count * GetByteWidth(type_);
  std::copy_n(values, bytes, values_.Extend(bytes));
  size_ += count;
}

void Column::FinishNestedValue() {
  if (type_.id == TypeId::kStruct) {
    ++size_;
  } else {
    AppendEndOffset(children_.front().size());
  }
}

void Column::AppendNull() {
  if (nulls_.size() != size_) nulls_.resize(size_);
  nulls_.push_back(true);
  if (const size_t width = GetByteWidth(type_); width > 0) {
    std::memset(values_.Extend(width), 0, width);
    ++size_;
  } else if (type_.id == TypeId::kStruct) {
    for (Column& child : children_) child.AppendNull();
    ++size_;
  } else {
    AppendEndOffset(GetBeginOffset(size_));
  }
}

void Column::Truncate(size_t size) {
  size_ = size;
  if (nulls_.size() > size) nulls_.resize(size);
  if (const size_t width = GetByteWidth(type_); width > 0) {
    values_.Truncate(size * width);
  } else if (type_.id == TypeId::kStruct) {
    for (Column& child : children_) child.Truncate(size);
  } else {
    const size_t end = GetBeginOffset(size);
    end_offsets_.Truncate(size * sizeof(size_t));
    if (children_.empty()) values_.Truncate(end);
    for (Column& child : children_) child.Truncate(end);
  }
}

}  // namespace penstock

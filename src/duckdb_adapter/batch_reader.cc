#include <algorithm>

#include "duckdb_adapter/chunks.h"

namespace penstock::duck {
namespace {

// The rows [first_row, end_row) of one vector.
struct Slice {
  duckdb_vector vector;
  size_t first_row;
  size_t end_row;

  template <class T>
  const T* GetData() const {
    return static_cast<const T*>(duckdb_vector_get_data(vector));
  }

  // Calls `append_row` for each non-NULL row, and appends NULL to `column` for the others.
  void ForEachRow(Column& column, auto append_row) const {
    const uint64_t* validity = duckdb_vector_get_validity(vector);
    for (size_t row = first_row; row < end_row; ++row) {
      IsRowValid(validity, row) ? append_row(row) : column.AppendNull();
    }
  }
};

void AppendSlice(Column& column, const Slice& slice);

template <class Source, class Destination = Source>
void AppendFixed(Column& column, const Slice& slice) {
  const auto* values = slice.GetData<Source>();
  slice.ForEachRow(column, [&](size_t row) { column.Append<Destination>(values[row]); });
}

void AppendMembers(Column& column, const Slice& slice) {
  for (size_t i = 0; i < column.type().children.size(); ++i) {
    AppendSlice(column.child(i),
                {duckdb_struct_vector_get_child(slice.vector, i), slice.first_row, slice.end_row});
  }
}

void AppendLists(Column& column, const Slice& slice) {
  const auto* entries = slice.GetData<duckdb_list_entry>();
  duckdb_vector child = duckdb_list_vector_get_child(slice.vector);
  slice.ForEachRow(column, [&](size_t row) {
    const Slice items{child, entries[row].offset, entries[row].offset + entries[row].length};
    column.type().id == TypeId::kMap ? AppendMembers(column, items)
                                     : AppendSlice(column.child(), items);
    column.FinishNestedValue();
  });
}

void AppendSlice(Column& column, const Slice& slice) {
  const Type& type = column.type();
  if (type.id == TypeId::kDecimal && type.precision <= 9) {
    return type.precision <= 4 ? AppendFixed<int16_t, int64_t>(column, slice)
                               : AppendFixed<int32_t, int64_t>(column, slice);
  }
  const size_t width = GetByteWidth(type);
  if (width > 0 && duckdb_vector_get_validity(slice.vector) == nullptr) {
    return column.AppendValues(slice.GetData<char>() + slice.first_row * width,
                               slice.end_row - slice.first_row);
  }
  switch (width) {
    case 1:
      return AppendFixed<uint8_t>(column, slice);
    case 2:
      return AppendFixed<uint16_t>(column, slice);
    case 4:
      return AppendFixed<uint32_t>(column, slice);
    case 8:
      return AppendFixed<uint64_t>(column, slice);
    case 16:
      return AppendFixed<duckdb_hugeint>(column, slice);
    default:
      break;
  }
  if (type.id == TypeId::kNull) {
    for (size_t row = slice.first_row; row < slice.end_row; ++row) column.AppendNull();
  } else if (type.id == TypeId::kStruct) {
    slice.ForEachRow(column, [&](size_t row) {
      AppendMembers(column, {slice.vector, row, row + 1});
      column.FinishNestedValue();
    });
  } else if (!type.children.empty()) {
    AppendLists(column, slice);
  } else {
    const auto* strings = slice.GetData<duckdb_string_t>();
    slice.ForEachRow(column, [&](size_t row) { column.AppendBytes(ToStringView(strings[row])); });
  }
}

// Returns the number of rows to append next. A chunk of large values can far exceed the target size
// of a batch.
size_t EstimateRowsToAppend(const Batch& batch) {
  if (batch.row_count() == 0) return 1;
  const size_t row_bytes = batch.GetByteSize() / batch.row_count() + 1;
  return std::clamp<size_t>(Batch::kTargetBytes / 4 / row_bytes, 1, 4 * batch.row_count());
}

}  // namespace

// DuckDB excludes string data from this buffer's size, so the default can buffer gigabytes.
Result<> LimitReadAhead(duckdb_connection connection) {
  return Execute(connection, "SET streaming_buffer_size = '256B'");
}

Result<bool> BatchReader::Fill(Batch& batch) {
  while (batch.row_count() < Batch::kTargetRows && batch.GetByteSize() < Batch::kTargetBytes) {
    if (remaining_rows_ == 0) return false;
    if (next_row_ == chunk_row_count_) {
      chunk_.reset();
      chunk_ = TRY(rows_.Next());
      if (!chunk_) {
        remaining_rows_ = 0;
        return false;
      }
      chunk_row_count_ = duckdb_data_chunk_get_size(chunk_.get());
      next_row_ = 0;
    }
    const size_t count =
        std::min({chunk_row_count_ - next_row_, EstimateRowsToAppend(batch), remaining_rows_});
    for (size_t i = 0; i < batch.fields.size(); ++i) {
      AppendSlice(batch.fields[i].column,
                  {duckdb_data_chunk_get_vector(chunk_.get(), i), next_row_, next_row_ + count});
    }
    next_row_ += count;
    remaining_rows_ -= count;
  }
  return true;
}

Result<> BatchReader::Drain(Batch batch, BatchSink& sink) {
  for (bool has_more = true; has_more;) {
    has_more = TRY(Fill(batch));
    TRY(sink.Write(batch));
  }
  return {};
}

}  // namespace penstock::duck

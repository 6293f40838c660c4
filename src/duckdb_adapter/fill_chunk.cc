#include <algorithm>

#include "base/format.h"
#include "columnar/convert.h"
#include "duckdb_adapter/chunks.h"

namespace penstock::duck {
namespace {

void FillValidity(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count) {
  if (!column.HasNulls()) return;
  duckdb_vector_ensure_validity_writable(vector);
  uint64_t* validity = duckdb_vector_get_validity(vector);
  for (size_t row = 0; row < row_count; ++row) {
    validity[row / 64] &= ~(static_cast<uint64_t>(column.IsNull(first_row + row)) << row % 64);
  }
}

// DuckDB inlines a short string in the 16-byte `duckdb_string_t`, padded with zeros. One masked
// load builds it, which avoids a variable-length memcpy call.
void BorrowStrings(duckdb_string_t* out, const Column& column, size_t first_row, size_t row_count) {
  using Bits = unsigned __int128;
  static_assert(std::endian::native == std::endian::little);
  constexpr size_t kMaxInlineBytes = sizeof out->value.inlined.inlined;
  const size_t total_bytes = column.GetBeginOffset(column.size());
  size_t begin = column.GetBeginOffset(first_row);
  for (size_t row = 0; row < row_count; ++row) {
    const size_t end = column.GetEndOffset(first_row + row);
    const size_t length = end - begin;
    const char* bytes = column.data() + begin;
    if (length > kMaxInlineBytes) {
      auto& [size, prefix, pointer] = out[row].value.pointer;
      size = length;
      std::memcpy(prefix, bytes, sizeof prefix);
      pointer = const_cast<char*>(bytes);
    } else {
      Bits bits = 0;
      if (begin + sizeof bits <= total_bytes) [[likely]] {
        std::memcpy(&bits, bytes, sizeof bits);
      } else if (length > 0) {
        std::memcpy(&bits, bytes, length);
      }
      bits = (bits & ((Bits{1} << 8 * length) - 1)) << 32 | length;
      std::memcpy(&out[row], &bits, sizeof bits);
    }
    begin = end;
  }
}

// Formats intervals explicitly, because DuckDB cannot parse its own format for the longest ones.
void AppendExactText(const Column& column, size_t row, std::string& out) {
  if (column.type().id != TypeId::kInterval) return AppendPlainText(column, row, out);
  const auto [months, days, micros] = column.Get<Interval>(row);
  out += Format("{} months {} days {} seconds {} microseconds", months, days, micros / 1'000'000,
                micros % 1'000'000);
}

void FillAsText(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count) {
  std::string text;
  for (size_t row = 0; row < row_count; ++row) {
    text.clear();
    if (!column.IsNull(first_row + row)) AppendExactText(column, first_row + row, text);
    duckdb_vector_assign_string_element_len(vector, row, text.data(), text.size());
  }
}

template <class Narrow>
void FillNarrowDecimal(void* data, const Column& column, size_t first_row, size_t row_count) {
  for (size_t row = 0; row < row_count; ++row) {
    static_cast<Narrow*>(data)[row] = static_cast<Narrow>(column.Get<int64_t>(first_row + row));
  }
}

void FillFixedWidth(duckdb_vector vector, const Column& column, size_t first_row,
                    size_t row_count) {
  const Type& type = column.type();
  void* data = duckdb_vector_get_data(vector);
  if ((type.id == TypeId::kInt128 || type.id == TypeId::kInterval) &&
      duckdb_get_type_id(LogicalType(duckdb_vector_get_column_type(vector)).get()) ==
          DUCKDB_TYPE_VARCHAR) {
    FillAsText(vector, column, first_row, row_count);
  } else if (type.id == TypeId::kDecimal && type.precision <= 4) {
    FillNarrowDecimal<int16_t>(data, column, first_row, row_count);
  } else if (type.id == TypeId::kDecimal && type.precision <= 9) {
    FillNarrowDecimal<int32_t>(data, column, first_row, row_count);
  } else {
    const size_t width = GetByteWidth(type);
    std::memcpy(data, column.data() + first_row * width, row_count * width);
  }
}

void FillMembers(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count,
                 StringOwnership string_ownership) {
  for (size_t i = 0; i < column.type().children.size(); ++i) {
    FillVector(duckdb_struct_vector_get_child(vector, i), column.child(i), first_row, row_count,
               string_ownership);
  }
}

// DuckDB represents a MAP as a list of {key, value} structs.
void FillList(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count,
              StringOwnership string_ownership) {
  const size_t first_element = column.GetBeginOffset(first_row);
  const size_t element_count = column.GetBeginOffset(first_row + row_count) - first_element;
  auto* entries = static_cast<duckdb_list_entry*>(duckdb_vector_get_data(vector));
  for (size_t row = 0; row < row_count; ++row) {
    const size_t begin = column.GetBeginOffset(first_row + row);
    entries[row] = {.offset = begin - first_element,
                    .length = column.GetEndOffset(first_row + row) - begin};
  }
  duckdb_list_vector_reserve(vector, element_count);
  duckdb_list_vector_set_size(vector, element_count);
  duckdb_vector child = duckdb_list_vector_get_child(vector);
  if (column.type().id == TypeId::kMap) {
    FillMembers(child, column, first_element, element_count, string_ownership);
  } else {
    FillVector(child, column.child(), first_element, element_count, string_ownership);
  }
}

}  // namespace

void FillVector(duckdb_vector vector, const Column& column, size_t first_row, size_t row_count,
                StringOwnership string_ownership) {
  if (row_count == 0) return;
  const TypeId id = column.type().id;
  if (GetByteWidth(column.type()) > 0) {
    FillFixedWidth(vector, column, first_row, row_count);
  } else if (id == TypeId::kStruct) {
    FillMembers(vector, column, first_row, row_count, string_ownership);
  } else if (id == TypeId::kList || id == TypeId::kMap) {
    FillList(vector, column, first_row, row_count, string_ownership);
  } else if (string_ownership == StringOwnership::kBorrow) {
    BorrowStrings(static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector)), column, first_row,
                  row_count);
  } else {
    for (size_t row = 0; row < row_count; ++row) {
      const std::string_view bytes = column.GetBytes(first_row + row);
      duckdb_vector_assign_string_element_len(vector, row, bytes.empty() ? "" : bytes.data(),
                                              bytes.size());
    }
  }
  FillValidity(vector, column, first_row, row_count);
}

size_t FillChunk(duckdb_data_chunk chunk, const Batch& batch, size_t first_row,
                 StringOwnership string_ownership) {
  const size_t row_count = std::min<size_t>(batch.row_count() - first_row, duckdb_vector_size());
  for (size_t i = 0; i < batch.fields.size(); ++i) {
    FillVector(duckdb_data_chunk_get_vector(chunk, i), batch.fields[i].column, first_row, row_count,
               string_ownership);
  }
  duckdb_data_chunk_set_size(chunk, row_count);
  return row_count;
}

}  // namespace penstock::duck

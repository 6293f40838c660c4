#include "duckdb_adapter/scalar_function.h"

#include <algorithm>

namespace penstock::duck {

ScalarFunction CreateTextFunction(const char* name, duckdb_scalar_function_t implementation) {
  ScalarFunction function(duckdb_create_scalar_function());
  const LogicalType text(duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR));
  duckdb_scalar_function_set_name(function.get(), name);
  duckdb_scalar_function_add_parameter(function.get(), text.get());
  duckdb_scalar_function_set_return_type(function.get(), text.get());
  duckdb_scalar_function_set_function(function.get(), implementation);
  return function;
}

Result<> RegisterFunction(duckdb_connection connection, const ScalarFunction& function) {
  if (duckdb_register_scalar_function(connection, function.get()) == DuckDBSuccess) return {};
  return MakeError(code::kInternal, "Cannot register a scalar function with DuckDB.");
}

Result<> MapRowsToText(duckdb_data_chunk input, duckdb_vector output,
                       const std::function<Result<bool>(size_t row, std::string& text)>& map_row) {
  std::vector<const uint64_t*> validities;
  for (idx_t i = 0; i < duckdb_data_chunk_get_column_count(input); ++i) {
    validities.push_back(duckdb_vector_get_validity(duckdb_data_chunk_get_vector(input, i)));
  }
  duckdb_vector_ensure_validity_writable(output);
  std::string text;
  for (idx_t row = 0; row < duckdb_data_chunk_get_size(input); ++row) {
    text.clear();
    const auto is_valid = [&](const uint64_t* validity) { return IsRowValid(validity, row); };
    if (std::ranges::all_of(validities, is_valid) && TRY(map_row(row, text))) {
      duckdb_vector_assign_string_element_len(output, row, text.data(), text.size());
    } else {
      duckdb_validity_set_row_invalid(duckdb_vector_get_validity(output), row);
    }
  }
  return {};
}

}  // namespace penstock::duck

#pragma once

#include <functional>

#include "duckdb_adapter/database.h"

namespace penstock::duck {

using ScalarFunction = UniqueHandle<duckdb_scalar_function, duckdb_destroy_scalar_function>;

// A duckdb_delete_callback_t for an object from `new T`.
template <class T>
void DeleteObject(void* object) {
  delete static_cast<T*>(object);
}

// Creates a VARCHAR to VARCHAR function. The caller may add parameters before registering it.
ScalarFunction CreateTextFunction(const char* name, duckdb_scalar_function_t implementation);
Result<> RegisterFunction(duckdb_connection connection, const ScalarFunction& function);

template <class T>
const T& GetArgument(duckdb_data_chunk input, size_t argument_index, size_t row) {
  duckdb_vector vector = duckdb_data_chunk_get_vector(input, argument_index);
  return static_cast<const T*>(duckdb_vector_get_data(vector))[row];
}

// Fills `output` with the text that `map_row` appends for each row of `input`. The result is NULL
// where `map_row` returns false, and where an argument is NULL.
Result<> MapRowsToText(duckdb_data_chunk input, duckdb_vector output,
                       const std::function<Result<bool>(size_t row, std::string& text)>& map_row);

}  // namespace penstock::duck

#pragma once

#include <duckdb.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "columnar/batch.h"

// RAII handles and `Result` errors for DuckDB's C API. Only src/results and src/engine may use it.
namespace penstock::duck {

template <class Pointer, void (*Destroy)(Pointer*)>
struct DestroyWith {
  void operator()(Pointer pointer) const noexcept { Destroy(&pointer); }
};
template <class Pointer, void (*Destroy)(Pointer*)>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Pointer>, DestroyWith<Pointer, Destroy>>;

using Database = UniqueHandle<duckdb_database, duckdb_close>;
using Connection = UniqueHandle<duckdb_connection, duckdb_disconnect>;
using PreparedStatement = UniqueHandle<duckdb_prepared_statement, duckdb_destroy_prepare>;
using Chunk = UniqueHandle<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using LogicalType = UniqueHandle<duckdb_logical_type, duckdb_destroy_logical_type>;
using Value = UniqueHandle<duckdb_value, duckdb_destroy_value>;
using TableFunction = UniqueHandle<duckdb_table_function, duckdb_destroy_table_function>;

// Copies and frees a string that DuckDB allocated. Returns an empty string if `text` is null.
std::string CopyAndFreeString(const char* text);

inline bool IsRowValid(const uint64_t* validity, size_t row) {
  return validity == nullptr || (validity[row / 64] >> row % 64 & 1) != 0;
}

inline std::string_view ToStringView(const duckdb_string_t& text) {
  const auto& [length, inlined] = text.value.inlined;
  return {length <= sizeof inlined ? inlined : text.value.pointer.ptr, length};
}

// DuckDB 1.5.1 retains a few kilobytes for each query and an entry for each file read. A database
// is therefore closed and reopened after this many uses.
inline constexpr size_t kMaxUsesPerDatabase = 1000;

// An empty `path` opens an in-memory database. Extension auto-install and autoload are disabled.
Result<Database> OpenDatabase(const std::string& path, std::map<std::string, std::string> settings);
Result<Connection> Connect(duckdb_database database);

// The result of one statement. Every error is `query_failed`, with DuckDB's message.
class QueryResult {
 public:
  // Runs the statements in `sql` to completion.
  static Result<QueryResult> Query(duckdb_connection connection, const std::string& sql);
  // Executes `statement` lazily, as its rows are fetched.
  static Result<QueryResult> Stream(duckdb_prepared_statement statement);

  duckdb_result* get() const { return result_.get(); }
  // Returns null after the last chunk.
  Result<Chunk> Next();

 private:
  static void Destroy(duckdb_result* result);
  Result<> CheckError() const;

  Handle<duckdb_result, Destroy> result_{new duckdb_result{}};
};

Result<> Execute(duckdb_connection connection, const std::string& sql);
Result<PreparedStatement> Prepare(duckdb_connection connection, const std::string& sql);
// Returns the rows of a query whose columns are all VARCHAR. NULL becomes an empty string.
Result<std::vector<std::vector<std::string>>> QueryStrings(duckdb_connection connection,
                                                           const std::string& sql);

}  // namespace penstock::duck

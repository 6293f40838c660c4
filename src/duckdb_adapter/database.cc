#include "duckdb_adapter/database.h"

#include "base/format.h"

namespace penstock::duck {

std::string CopyAndFreeString(const char* text) {
  const Handle<char, duckdb_free> owned(const_cast<char*>(text));
  return owned ? owned.get() : "";
}

Result<Database> OpenDatabase(const std::string& path,
                              std::map<std::string, std::string> settings) {
  settings["autoinstall_known_extensions"] = "false";
  settings["autoload_known_extensions"] = "false";
  // The cache is keyed by path and mtime in seconds, so it could return stale data.
  settings["enable_external_file_cache"] = "false";

  duckdb_config raw_config = nullptr;
  duckdb_create_config(&raw_config);
  const UniqueHandle<duckdb_config, duckdb_destroy_config> config(raw_config);
  for (const auto& [name, value] : settings) {
    if (duckdb_set_config(config.get(), name.c_str(), value.c_str()) != DuckDBSuccess) {
      return MakeError(code::kInvalidSettings,
                       Format("DuckDB rejected the setting {} = {}.", name, value));
    }
  }
  duckdb_database database = nullptr;
  char* error = nullptr;
  if (duckdb_open_ext(path.c_str(), &database, config.get(), &error) != DuckDBSuccess) {
    return MakeError(code::kIoFailed, "DuckDB cannot start: " + CopyAndFreeString(error));
  }
  return Database(database);
}

Result<Connection> Connect(duckdb_database database) {
  duckdb_connection connection = nullptr;
  if (duckdb_connect(database, &connection) != DuckDBSuccess) {
    return MakeError(code::kInternal, "Cannot open a DuckDB connection.");
  }
  return Connection(connection);
}

void QueryResult::Destroy(duckdb_result* result) {
  duckdb_destroy_result(result);
  delete result;
}

Result<> QueryResult::CheckError() const {
  if (const char* error = duckdb_result_error(get())) return MakeError(code::kQueryFailed, error);
  return {};
}

Result<QueryResult> QueryResult::Query(duckdb_connection connection, const std::string& sql) {
  QueryResult rows;
  duckdb_query(connection, sql.c_str(), rows.get());
  TRY(rows.CheckError());
  return rows;
}

Result<QueryResult> QueryResult::Stream(duckdb_prepared_statement statement) {
  QueryResult rows;
  const duckdb_state state = duckdb_execute_prepared_streaming(statement, rows.get());
  TRY(rows.CheckError());
  if (state != DuckDBSuccess)
    return MakeError(code::kQueryFailed, "DuckDB cannot execute the statement.");
  return rows;
}

Result<Chunk> QueryResult::Next() {
  Chunk chunk(duckdb_fetch_chunk(*get()));
  if (chunk) return chunk;
  // A failing worker thread interrupts the others. The reader may observe the interrupt first, and
  // the original error is then lost.
  if (duckdb_result_error_type(get()) == DUCKDB_ERROR_INTERRUPT) {
    return MakeError(code::kQueryFailed,
                     "The query failed while streaming rows, and DuckDB did not report the cause.",
                     {"Run it again to see the error."});
  }
  TRY(CheckError());
  return chunk;
}

Result<> Execute(duckdb_connection connection, const std::string& sql) {
  TRY(QueryResult::Query(connection, sql));
  return {};
}

Result<PreparedStatement> Prepare(duckdb_connection connection, const std::string& sql) {
  duckdb_prepared_statement raw_statement = nullptr;
  const duckdb_state state = duckdb_prepare(connection, sql.c_str(), &raw_statement);
  PreparedStatement prepared(raw_statement);
  if (state != DuckDBSuccess)
    return MakeError(code::kQueryFailed, duckdb_prepare_error(raw_statement));
  return prepared;
}

Result<std::vector<std::vector<std::string>>> QueryStrings(duckdb_connection connection,
                                                           const std::string& sql) {
  QueryResult rows = TRY(QueryResult::Query(connection, sql));
  std::vector<std::vector<std::string>> texts;
  while (const Chunk chunk = TRY(rows.Next())) {
    const size_t first_row = texts.size();
    texts.resize(first_row + duckdb_data_chunk_get_size(chunk.get()));
    for (idx_t column = 0; column < duckdb_column_count(rows.get()); ++column) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk.get(), column);
      auto* strings = static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector));
      uint64_t* validity = duckdb_vector_get_validity(vector);
      for (size_t row = 0; first_row + row < texts.size(); ++row) {
        texts[first_row + row].emplace_back(IsRowValid(validity, row) ? ToStringView(strings[row])
                                                                      : "");
      }
    }
  }
  return texts;
}

}  // namespace penstock::duck

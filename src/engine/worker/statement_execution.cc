#include "engine/worker/statement_execution.h"

#include "engine/worker/compatibility_rewrite.h"
#include "engine/worker/parquet_scan/deferral.h"
#include "engine/worker/parquet_scan/virtual_columns.h"

namespace penstock::engine {
namespace {

Result<duck::PreparedStatement> PrepareStep(duckdb_extracted_statements extracted, idx_t index,
                                            duckdb_connection connection) {
  duckdb_prepared_statement step = nullptr;
  const duckdb_state state =
      duckdb_prepare_extracted_statement(connection, extracted, index, &step);
  duck::PreparedStatement prepared(step);
  if (state != DuckDBSuccess) return MakeError(code::kQueryFailed, duckdb_prepare_error(step));
  return prepared;
}

// Prepares `text`, one statement, without reading the Parquet columns that it does not use.
Result<duck::PreparedStatement> PrepareWithDeferral(const std::string& text,
                                                    duckdb_connection connection,
                                                    ScanContext& scan_context) {
  const Statement statement = TRY(Statement::Parse(text));
  scan_context.allows_deferral = CanDeferColumns(statement);
  auto prepared = duck::Prepare(connection, text);
  if (!scan_context.allows_deferral || scan_context.deferred_columns.empty()) return prepared;
  if (!prepared) {
    // A binder error may be caused by a provisional type, unless it reports a missing virtual
    // column.
    if (!prepared.error().message.starts_with("Binder Error") ||
        FindMissingVirtualColumn(prepared.error(), scan_context)) {
      return prepared;
    }
    scan_context.allows_deferral = false;
  } else if (!RequireUsedColumns(statement, connection, scan_context)) {
    return prepared;
  }
  return duck::Prepare(connection, text);
}

// DuckDB expands a PIVOT or a PRAGMA into several statements. Returns the rows of the last one.
Result<duck::QueryResult> ExecuteExpandedStatements(const std::string& text,
                                                    duckdb_connection connection,
                                                    ScanContext& scan_context) {
  duckdb_extracted_statements extracted_handle = nullptr;
  const idx_t count = duckdb_extract_statements(connection, text.c_str(), &extracted_handle);
  const duck::UniqueHandle<duckdb_extracted_statements, duckdb_destroy_extracted> extracted(
      extracted_handle);
  if (count == 0) {
    const char* error = duckdb_extract_statements_error(extracted_handle);
    return MakeError(code::kQueryFailed, error != nullptr ? error : "The statement is empty.");
  }
  for (idx_t i = 0;; ++i) {
    const duck::PreparedStatement step =
        TRY(count == 1 ? PrepareWithDeferral(text, connection, scan_context)
                       : PrepareStep(extracted_handle, i, connection));
    duck::QueryResult rows = TRY(duck::QueryResult::Stream(step.get()));
    if (i + 1 == count) return rows;
    TRY(DiscardRows(rows));
  }
}

}  // namespace

Result<duck::QueryResult> StartStatement(std::string text, duckdb_connection connection,
                                         ScanContext& scan_context,
                                         std::vector<std::string>& warnings) {
  while (true) {
    scan_context.allows_deferral = false;
    auto rows = ExecuteExpandedStatements(TRY(RewriteForCompatibility(text, connection, warnings)),
                                          connection, scan_context);
    const auto missing_column =
        rows ? std::nullopt : FindMissingVirtualColumn(rows.error(), scan_context);
    if (!missing_column) return rows;
    scan_context.virtual_columns.insert(*missing_column);
    text = TRY(ExcludeFromStars(text, *missing_column));
  }
}

Result<> DiscardRows(duck::QueryResult& rows) {
  while (TRY(rows.Next())) {
  }
  return {};
}

}  // namespace penstock::engine

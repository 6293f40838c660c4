#include "services/query/duckdb_service.h"

#include "access/authorization.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "results/table_buffer.h"
#include "services/lineage/lineage_recorder.h"
#include "sql/duckdb_dialect.h"
#include "sql/parameters.h"

namespace penstock {
namespace {

constexpr std::string_view kDatabaseName = "workspace";
constexpr auto kTestTimeout = std::chrono::seconds(60);

constexpr std::string_view kTablesQuery = R"(
    WITH objects AS (
      SELECT database_name, schema_name, table_name, 'table' AS kind, estimated_size, comment
      FROM duckdb_tables()
      UNION ALL
      SELECT database_name, schema_name, view_name, 'view', NULL, comment
      FROM duckdb_views() WHERE NOT internal)
    SELECT schema_name, table_name, kind, coalesce(estimated_size::VARCHAR, ''),
      coalesce(comment, '')
    FROM objects
    WHERE database_name = current_database()
      AND lower($1) IN ('', lower(table_name), lower(schema_name || '.' || table_name)))";

constexpr std::string_view kColumnsQuery = R"(
    SELECT schema_name, table_name, column_name, data_type, is_nullable::VARCHAR,
      EXISTS (FROM duckdb_constraints() k
              WHERE k.table_oid = c.table_oid AND constraint_type = 'PRIMARY KEY'
                AND c.column_name IN constraint_column_names)::VARCHAR,
      coalesce((SELECT min(k.schema_name || '.' || referenced_table || '.' ||
                  referenced_column_names[list_position(constraint_column_names, c.column_name)])
                FROM duckdb_constraints() k WHERE k.table_oid = c.table_oid), ''),
      coalesce(comment, '')
    FROM duckdb_columns() c
    WHERE database_name = current_database()
      AND lower($1) IN ('', lower(table_name), lower(schema_name || '.' || table_name))
    ORDER BY column_index)";

// Replaces $1, ?1 and ? with literals. DuckDB cannot bind parameters in a view, a macro or a COPY,
// and numbers them separately in each statement.
Result<std::string> InlineParameters(const sql::Statement& statement) {
  const std::string_view text = statement.text;
  if (statement.values.empty()) return statement.text;
  std::string out;
  const char* copied_until = text.begin();
  size_t anonymous_count = 0;
  size_t max_number = 0;
  for (const sql::Token& token : TRY(sql::Lex(text, sql::kDuckdbDialect))) {
    if (token.kind != sql::TokenKind::kParameter) continue;
    const auto number =
        token.text == "?" ? ++anonymous_count : ParseNumber<size_t>(token.text.substr(1));
    if (!number || *number == 0) continue;
    max_number = std::max(max_number, *number);
    if (*number > statement.values.size()) continue;
    const std::string literal =
        TRY(sql::FormatLiteral(statement.values[*number - 1], sql::kDuckdbDialect));
    out.append(copied_until, token.text.begin()).append(" " + literal + " ");
    copied_until = token.text.end();
  }
  if (max_number != statement.values.size()) {
    return MakeError(code::kInvalidInput,
                     Format("The query has {} positional parameters, but `params` has {} values.",
                            max_number, statement.values.size()),
                     {"Pass one value for each $1, ?1 or ?."});
  }
  return out.append(copied_until, text.end());
}

// If `table` is the view of a relation, sets its `kind`, `row_estimate` and `comment`.
Result<> AddRelationAttributes(Catalog& catalog, const Workspace& workspace, TableInfo& table) {
  if (table.kind != "view" || table.schema != "main") return {};
  const auto relation = TRY(FindRelation(catalog, workspace.id, table.name));
  const auto run = relation ? TRY(FindRun(catalog, relation->run_id)) : std::nullopt;
  if (!run) return {};
  table.kind = "relation";
  table.row_estimate = run->row_count;
  table.comment = Format("From {}{}", run->connection,
                         run->query_file.empty() ? "" : ", by " + run->query_file);
  return {};
}

}  // namespace

Result<QueryOutcome> DuckdbService::ExecuteQuery(const Workspace& workspace,
                                                 const DuckdbQuery& query, BatchSink& sink,
                                                 const Context& context) const {
  sql::Statement statement = TRY(sql::BindParameters(query.sql, query.params, sql::kDuckdbDialect));
  LineageRecorder recorder(catalog_, workspace);
  const EngineRequest request{
      .sql = TRY(InlineParameters(statement)),
      .row_limit = query.row_limit,
      .select_only = query.select_only,
      .on_statement = std::bind_front(&LineageRecorder::ObserveStatement, &recorder)};
  auto warnings = execute_in_engine_(workspace, request, sink, context);
  const Lineage lineage = TRY(recorder.Finish(warnings.has_value(), query.run_id));
  if (query.lineage != nullptr) {
    std::ranges::copy(lineage.inputs, std::back_inserter(query.lineage->inputs));
    std::ranges::copy(lineage.gaps, std::back_inserter(query.lineage->gaps));
  }
  if (!warnings) return std::unexpected(std::move(warnings).error());
  std::ranges::move(*warnings, std::back_inserter(statement.warnings));
  return QueryOutcome{.warnings = std::move(statement.warnings)};
}

std::vector<std::string> DuckdbService::ListDatabases() { return {std::string(kDatabaseName)}; }

Result<std::vector<TableInfo>> DuckdbService::ListTables(const Workspace& workspace,
                                                         const TableFilter& filter,
                                                         const Context& context) const {
  if (!filter.database.empty() && filter.database != kDatabaseName && !IsDuckdb(filter.database)) {
    return MakeError(code::kNotFound, Format("DUCKDB has no database named {}.", filter.database),
                     {Format("connection describe DUCKDB --database {}", kDatabaseName)});
  }
  const Json params = Json::array({filter.table});
  std::map<std::pair<std::string, std::string>, TableInfo> tables_by_name;
  for (const auto& row : TRY(QueryTextRows(workspace, kTablesQuery, params, context))) {
    TableInfo& table =
        tables_by_name[{row.at(0), row.at(1)}] = {.schema = row.at(0),
                                                  .name = row.at(1),
                                                  .kind = row.at(2),
                                                  .row_estimate = ParseNumber(row.at(3)),
                                                  .comment = row.at(4)};
    TRY(AddRelationAttributes(catalog_, workspace, table));
  }
  if (filter.with_columns) {
    for (const auto& row : TRY(QueryTextRows(workspace, kColumnsQuery, params, context))) {
      const auto table = tables_by_name.find({row.at(0), row.at(1)});
      if (table == tables_by_name.end()) continue;
      table->second.columns.push_back({.name = row.at(2),
                                       .type = row.at(3),
                                       .nullable = row.at(4) == "true",
                                       .primary_key = row.at(5) == "true",
                                       .references = row.at(6),
                                       .comment = row.at(7)});
    }
  }
  std::vector<TableInfo> tables;
  for (auto& [name, table] : tables_by_name) tables.push_back(std::move(table));
  return tables;
}

Result<ConnectionTestResult> DuckdbService::TestConnection(const Workspace& workspace,
                                                           const Context& context) const {
  const auto rows =
      TRY(QueryTextRows(workspace, "SELECT version()", {}, context.WithTimeout(kTestTimeout)));
  return ConnectionTestResult{
      .message = Format("DuckDB {} is running in the workspace's sandbox.", rows.at(0).at(0))};
}

Result<std::vector<std::vector<std::string>>> DuckdbService::QueryTextRows(
    const Workspace& workspace, std::string_view sql, Json params, const Context& context) const {
  TableBuffer buffer;
  TRY(ExecuteQuery(workspace, {.sql = std::string(sql), .params = std::move(params)}, buffer,
                   context));
  std::vector<std::vector<std::string>> rows;
  for (const Batch& batch : buffer.batches()) {
    for (size_t row = 0; row < batch.row_count(); ++row) {
      auto& texts = rows.emplace_back();
      for (const Field& field : batch.fields) {
        AppendPlainText(field.column, row, texts.emplace_back());
      }
    }
  }
  return rows;
}

}  // namespace penstock

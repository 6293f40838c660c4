#include "connectors/snowflake/schema.h"

#include <map>

#include "base/format.h"
#include "base/text.h"
#include "connectors/snowflake/dialect.h"
#include "http_client/information_schema.h"

namespace penstock::connectors::snowflake {
namespace {

// The error number of "Information schema query returned too much data."
constexpr std::string_view kTooMuchData = "090030";

using ColumnPath = std::array<std::string, 3>;  // Schema, table and column.

ColumnPath GetColumnPath(const http_client::TextRows& keys, const std::vector<std::string>& row,
                         const std::string& prefix) {
  return {keys.GetCell(row, prefix + "schema_name"), keys.GetCell(row, prefix + "table_name"),
          keys.GetCell(row, prefix + "column_name")};
}

void MarkKeys(std::vector<TableInfo>& tables, const http_client::TextRows& primary,
              const http_client::TextRows& foreign) {
  std::map<ColumnPath, ColumnInfo*> columns;
  for (TableInfo& table : tables) {
    for (ColumnInfo& column : table.columns) {
      columns[{table.schema, table.name, column.name}] = &column;
    }
  }
  for (const auto& row : primary.rows) {
    if (ColumnInfo* column = columns[GetColumnPath(primary, row, "")]) column->primary_key = true;
  }
  for (const auto& row : foreign.rows) {
    if (ColumnInfo* column = columns[GetColumnPath(foreign, row, "fk_")]) {
      column->references = JoinStrings(GetColumnPath(foreign, row, "pk_"), ".");
    }
  }
}

std::string FormatInCondition(std::string_view column, std::span<const std::string> values) {
  std::vector<std::string> literals;
  for (const std::string& value : values) literals.push_back(sql::QuoteString(value, kDialect));
  return Format("{} IN ({})", column, JoinStrings(literals, ", "));
}

// Reads the catalog of one database. Snowflake rejects an INFORMATION_SCHEMA query that covers too
// many objects, so a rejected query is repeated for each schema, and then for fewer tables.
class CatalogReader {
 public:
  CatalogReader(ServerSession& session, const std::string& database, const TableFilter& filter,
                const Context& context)
      : session_(session),
        database_(sql::QuoteName(database, kDialect)),
        filter_(filter),
        condition_(http_client::BuildTableCondition(filter, kDialect)),
        context_(context) {}

  Result<std::vector<TableInfo>> ReadAll() {
    TRY(ReadTables());
    std::vector<TableInfo> tables = http_client::BuildTableInfos(filter_, tables_, {});
    if (!filter_.with_columns || tables.empty()) return tables;

    std::map<std::string, std::vector<std::string>> names_by_schema;
    for (const TableInfo& table : tables) names_by_schema[table.schema].push_back(table.name);
    const bool is_one_query = TRY(TryAppendRows(FormatColumnsQuery(condition_), columns_));
    if (!is_one_query) {
      for (const auto& [schema, names] : names_by_schema) TRY(ReadColumns(schema, names));
    }
    tables = http_client::BuildTableInfos(filter_, tables_, columns_);

    if (is_one_query && filter_.table.empty()) {
      TRY(ReadKeys("DATABASE " + database_));
    } else {
      for (const auto& [schema, names] : names_by_schema) {
        TRY(ReadKeys(Format("SCHEMA {}.{}", database_, sql::QuoteName(schema, kDialect))));
      }
    }
    MarkKeys(tables, primary_keys_, foreign_keys_);
    return tables;
  }

 private:
  std::string FormatTablesQuery(std::string_view condition) const {
    return Format(R"(
        SELECT table_schema, table_name, table_type, row_count, comment
        FROM {}.INFORMATION_SCHEMA.TABLES WHERE {})",
                  database_, condition);
  }

  std::string FormatColumnsQuery(std::string_view condition) const {
    return Format(R"(
        SELECT table_schema, table_name, column_name, is_nullable, comment,
               data_type || COALESCE(
                   CASE WHEN data_type = 'NUMBER'
                        THEN '(' || numeric_precision || ',' || numeric_scale || ')' END,
                   '(' || character_maximum_length || ')',
                   '(' || datetime_precision || ')', '') AS data_type
        FROM {}.INFORMATION_SCHEMA.COLUMNS WHERE {} ORDER BY ordinal_position)",
                  database_, condition);
  }

  static std::string FormatSchemaCondition(const std::string& schema, std::string_view condition) {
    return Format("table_schema = {} AND {}", sql::QuoteString(schema, kDialect), condition);
  }

  Result<> AppendRows(std::string query, http_client::TextRows& rows) {
    TRY(session_.ExecuteStatement({.text = std::move(query)}, "", std::nullopt, rows, context_));
    return {};
  }

  // Returns false if Snowflake rejected `query` because it covers too many objects.
  Result<bool> TryAppendRows(std::string query, http_client::TextRows& rows) {
    Result<> outcome = AppendRows(std::move(query), rows);
    if (!outcome && HasErrorNumber(outcome.error(), kTooMuchData)) return false;
    return outcome.transform([] { return true; });
  }

  Result<> ReadTables() {
    if (TRY(TryAppendRows(FormatTablesQuery(condition_), tables_))) return {};
    const http_client::TextRows schemas =
        TRY(session_.ReadRows("SHOW TERSE SCHEMAS IN DATABASE " + database_, context_));
    for (const std::string& schema : schemas.GetColumnCells("name")) {
      TRY(AppendRows(FormatTablesQuery(FormatSchemaCondition(schema, condition_)), tables_));
    }
    return {};
  }

  Result<> ReadColumns(const std::string& schema, std::span<const std::string> names) {
    const std::string query =
        FormatColumnsQuery(FormatSchemaCondition(schema, FormatInCondition("table_name", names)));
    if (names.size() == 1) return AppendRows(query, columns_);
    if (names.size() <= kMaxTablesPerQuery && TRY(TryAppendRows(query, columns_))) return {};
    TRY(ReadColumns(schema, names.first(names.size() / 2)));
    return ReadColumns(schema, names.subspan(names.size() / 2));
  }

  Result<> ReadKeys(const std::string& scope) {
    TRY(AppendRows("SHOW PRIMARY KEYS IN " + scope, primary_keys_));
    return AppendRows("SHOW IMPORTED KEYS IN " + scope, foreign_keys_);
  }

  static constexpr size_t kMaxTablesPerQuery = 2000;

  ServerSession& session_;
  const std::string database_;  // The quoted identifier.
  const TableFilter& filter_;
  const std::string condition_;
  const Context& context_;
  http_client::TextRows tables_;
  http_client::TextRows columns_;
  http_client::TextRows primary_keys_;
  http_client::TextRows foreign_keys_;
};

}  // namespace

Result<std::vector<std::string>> ReadDatabaseNames(ServerSession& session, const Context& context) {
  return TRY(session.ReadRows("SHOW TERSE DATABASES", context)).GetColumnCells("name");
}

Result<std::vector<TableInfo>> ReadDatabaseTables(ServerSession& session, const TableFilter& filter,
                                                  const std::string& default_database,
                                                  const Context& context) {
  const std::vector<std::string> databases = TRY(ReadDatabaseNames(session, context));
  const std::string database =
      TRY(http_client::ResolveDatabase(filter, default_database, databases));
  return CatalogReader(session, database, filter, context).ReadAll();
}

}  // namespace penstock::connectors::snowflake

#include "connectors/mysql/schema.h"

#include <algorithm>
#include <unordered_map>

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::mysql {
namespace {

// Each information_schema view is queried separately, because MariaDB opens every table for a join.
Result<std::vector<TextRow>> QueryInformationSchema(Client& client, std::string_view columns,
                                                    std::string_view view,
                                                    const TableFilter& filter,
                                                    std::string_view suffix = "") {
  const std::string table =
      filter.table.empty() ? "" : " AND TABLE_NAME = " + client.QuoteString(filter.table);
  auto rows = TRY(client.ExecuteQuery(
      Format("SELECT {} FROM information_schema.{} WHERE TABLE_SCHEMA = {}{}{}", columns, view,
             client.QuoteString(filter.database), table, suffix)));
  if (!rows.empty() && rows.front().size() != SplitString(columns, ',').size()) {
    return MakeError(code::kQueryFailed,
                     Format("information_schema.{} returned {} columns; expected {}.", view,
                            rows.front().size(), SplitString(columns, ',').size()));
  }
  return rows;
}

Result<> AddColumns(Client& client, const TableFilter& filter, std::vector<TableInfo>& tables) {
  std::unordered_map<std::string, TableInfo*> by_name;
  for (TableInfo& table : tables) by_name[table.name] = &table;

  for (TextRow& row : TRY(QueryInformationSchema(
           client, "TABLE_NAME, COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, COLUMN_COMMENT", "COLUMNS",
           filter, " ORDER BY ORDINAL_POSITION"))) {
    const auto table = by_name.find(row[0]);
    if (table == by_name.end()) continue;
    table->second->columns.push_back({.name = std::move(row[1]),
                                      .type = std::move(row[2]),
                                      .nullable = row[3] == "YES",
                                      .comment = std::move(row[4])});
  }
  for (const TextRow& row : TRY(QueryInformationSchema(
           client,
           "TABLE_NAME, COLUMN_NAME, CONSTRAINT_NAME, REFERENCED_TABLE_SCHEMA, "
           "REFERENCED_TABLE_NAME, REFERENCED_COLUMN_NAME",
           "KEY_COLUMN_USAGE", filter))) {
    const auto table = by_name.find(row[0]);
    if (table == by_name.end()) continue;
    const auto column = std::ranges::find(table->second->columns, row[1], &ColumnInfo::name);
    if (column == table->second->columns.end()) continue;
    column->primary_key |= row[2] == "PRIMARY";
    if (!row[4].empty()) column->references = Format("{}.{}.{}", row[3], row[4], row[5]);
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> ReadDatabaseNames(Client& client,
                                                   const std::string& default_database) {
  static const std::vector<std::string> kSystemSchemas = {"information_schema", "mysql",
                                                          "performance_schema", "sys"};
  std::vector<std::string> names;
  for (TextRow& row :
       TRY(client.ExecuteQuery("SELECT SCHEMA_NAME FROM information_schema.SCHEMATA"))) {
    if (row[0] == default_database || !ContainsString(kSystemSchemas, row[0]))
      names.push_back(std::move(row[0]));
  }
  return names;
}

Result<std::vector<TableInfo>> ReadTables(Client& client, const TableFilter& filter) {
  std::vector<TableInfo> tables;
  for (TextRow& row : TRY(QueryInformationSchema(
           client, "TABLE_NAME, TABLE_TYPE, TABLE_ROWS, TABLE_COMMENT", "TABLES", filter))) {
    const bool is_view = row[1].contains("VIEW");
    tables.push_back({.schema = filter.database,
                      .name = std::move(row[0]),
                      .kind = is_view                ? "view"
                              : row[1] == "SEQUENCE" ? "sequence"
                                                     : "table",
                      .row_estimate = is_view ? std::nullopt : ParseNumber(row[2]),
                      .comment = is_view ? "" : std::move(row[3])});
  }
  if (!tables.empty()) {
    if (filter.with_columns) TRY(AddColumns(client, filter, tables));
    return tables;
  }
  if (filter.table.starts_with(filter.database + ".")) {
    TableFilter unqualified_filter = filter;
    unqualified_filter.table.erase(0, filter.database.size() + 1);
    return ReadTables(client, unqualified_filter);
  }
  if (!ContainsString(TRY(ReadDatabaseNames(client, filter.database)), filter.database)) {
    return MakeError(
        code::kNotFound,
        Format("There is no database \"{}\" that this user can read.", filter.database),
        {"List the databases with `connection describe`."});
  }
  return tables;
}

Result<std::vector<std::string>> ListWritePrivileges(Client& client) {
  static const std::vector<std::string> kReadPrivileges = {"SELECT", "SHOW VIEW", "SHOW DATABASES",
                                                           "USAGE"};
  std::vector<std::string> write_privileges;
  // A row has the form "GRANT SELECT (a, b), INSERT ON ...". The rest may contain a password hash.
  for (const TextRow& row : TRY(client.ExecuteQuery("SHOW GRANTS"))) {
    const size_t end = row[0].find(" ON ");
    if (!row[0].starts_with("GRANT ") || end == std::string::npos) continue;
    std::string names;
    int depth = 0;
    for (const char c : row[0].substr(6, end - 6)) {
      depth += c == '(';
      if (depth == 0) names += c;
      depth -= c == ')';
    }
    for (const std::string& padded_name : SplitString(names, ',')) {
      const std::string name(TrimWhitespace(padded_name));
      if (!ContainsString(kReadPrivileges, name) && !ContainsString(write_privileges, name))
        write_privileges.push_back(name);
    }
  }
  return write_privileges;
}

}  // namespace penstock::connectors::mysql

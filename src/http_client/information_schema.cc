#include "http_client/information_schema.h"

#include <map>

#include "base/format.h"
#include "base/text.h"

namespace penstock::http_client {

bool MatchesTableFilter(const TableFilter& filter, std::string_view schema,
                        std::string_view table) {
  return filter.table.empty() || filter.table == table ||
         filter.table == Format("{}.{}", schema, table);
}

Result<std::string> ResolveDatabase(const TableFilter& filter, const std::string& default_database,
                                    const std::vector<std::string>& known_databases) {
  const std::string& requested_database =
      filter.database.empty() ? default_database : filter.database;
  if (ContainsString(known_databases, requested_database)) return requested_database;
  const std::vector<std::string> similar_names =
      FindSimilarNames(requested_database, known_databases);
  return MakeError(
      requested_database.empty() ? code::kInvalidInput : code::kNotFound,
      requested_database.empty()
          ? "The connection has no default database, so `database` is required."
          : Format("There is no database \"{}\".", requested_database),
      {similar_names.empty() ? "List the databases with `connection describe`."
                             : "Did you mean " + JoinStrings(similar_names, " or ") + "?"});
}

std::string BuildTableCondition(const TableFilter& filter, const sql::Dialect& dialect) {
  std::string condition = Format("table_schema <> '{}'", dialect.information_schema);
  if (filter.table.empty()) return condition;
  // Any dot in `filter.table` may be the separator between the schema and the table name.
  std::vector<std::string> names = {sql::QuoteString(filter.table, dialect)};
  for (size_t offset = 0; offset < filter.table.size(); ++offset) {
    if (filter.table[offset] != '.') continue;
    names.push_back(sql::QuoteString(std::string_view(filter.table).substr(offset + 1), dialect));
  }
  return Format("{} AND table_name IN ({})", condition, JoinStrings(names, ", "));
}

std::vector<TableInfo> BuildTableInfos(const TableFilter& filter, const TextRows& tables,
                                       const TextRows& columns) {
  std::vector<TableInfo> table_infos;
  std::map<std::pair<std::string, std::string>, size_t> table_indexes;
  for (const auto& row : tables.rows) {
    const std::string kind = ToLower(tables.GetCell(row, "table_type"));
    TableInfo table{.schema = tables.GetCell(row, "table_schema"),
                    .name = tables.GetCell(row, "table_name"),
                    .kind = kind == "base table" ? "table" : kind,
                    .row_estimate = ParseNumber(tables.GetCell(row, "row_count")),
                    .comment = tables.GetCell(row, "comment")};
    if (!MatchesTableFilter(filter, table.schema, table.name)) continue;
    table_indexes[{table.schema, table.name}] = table_infos.size();
    table_infos.push_back(std::move(table));
  }
  for (const auto& row : columns.rows) {
    const auto it = table_indexes.find(
        {columns.GetCell(row, "table_schema"), columns.GetCell(row, "table_name")});
    if (it == table_indexes.end()) continue;
    table_infos[it->second].columns.push_back(
        {.name = columns.GetCell(row, "column_name"),
         .type = columns.GetCell(row, "data_type"),
         .nullable = columns.GetCell(row, "is_nullable") != "NO",
         .comment = columns.GetCell(row, "comment")});
  }
  return table_infos;
}

}  // namespace penstock::http_client

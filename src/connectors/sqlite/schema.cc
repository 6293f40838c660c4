#include "connectors/sqlite/schema.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "connectors/sqlite/dialect.h"

namespace penstock::connectors::sqlite {
namespace {

constexpr int kMaxCountedRows = 10'000;

// Maps each lowercase column name to its comment. The key "" has the table's comment.
using Comments = std::map<std::string, std::string>;

std::string ExtractCommentText(std::string_view gap) {
  std::vector<std::string> lines;
  for (const std::string& line :
       SplitString(ReplaceAll(ReplaceAll(gap, "/*", ""), "*/", ""), '\n')) {
    std::string_view words = TrimWhitespace(line);
    if (words.starts_with("--")) words = TrimWhitespace(words.substr(2));
    if (!words.empty()) lines.emplace_back(words);
  }
  return JoinStrings(lines, " ");
}

// SQLite has no COMMENT statement, but stores the comments inside CREATE TABLE. A trailing comment
// describes the column on its line, and a comment on its own line describes the next column.
Comments ReadComments(std::string_view definition) {
  Comments comments;
  if (!definition.contains("--") && !definition.contains("/*")) return comments;
  const auto tokens = sql::Lex(definition, kDialect);
  if (!tokens) return comments;
  const auto append_comment = [&](const std::string& column, std::string_view gap) {
    const std::string text = ExtractCommentText(gap);
    std::string& comment = comments[column];
    comment += comment.empty() || text.empty() ? text : " " + text;
  };
  std::string column;
  int depth = 0;
  for (size_t i = 1; i < tokens->size(); ++i) {
    const sql::Token& previous = (*tokens)[i - 1];
    const sql::Token& token = (*tokens)[i];
    depth += previous.Is("(") ? 1 : previous.Is(")") ? -1 : 0;
    const std::string_view gap(previous.text.end(), token.text.begin());
    const size_t line_end = gap.find('\n');
    append_comment(column, gap.substr(0, line_end));
    if (depth == 1 && (previous.Is("(") || previous.Is(","))) {
      column = ToLower(sql::Unquote(token, kDialect));
    }
    if (line_end != std::string_view::npos) append_comment(column, gap.substr(line_end));
  }
  return comments;
}

std::optional<int64_t> QueryCount(Database& database, const std::string& query,
                                  const std::vector<std::string>& arguments = {}) {
  const auto rows = database.QueryRows(query, arguments);
  return rows && !rows->empty() ? ParseNumber(rows->front().front()) : std::nullopt;
}

// Small tables are counted exactly. A large table is estimated from ANALYZE statistics or from the
// span of its rowids, unless the rowids are too sparse.
std::optional<int64_t> EstimateRows(Database& database, const std::string& table) {
  const std::string name = QuoteByDoubling(table, '"');
  const auto exact_count = QueryCount(
      database, Format("SELECT count(*) FROM (SELECT 1 FROM {} LIMIT {})", name, kMaxCountedRows));
  if (exact_count != kMaxCountedRows) return exact_count;
  const auto analyzed_count = QueryCount(
      database, "SELECT max(CAST(stat AS INTEGER)) FROM sqlite_stat1 WHERE tbl = ?1", {table});
  if (analyzed_count >= kMaxCountedRows) return analyzed_count;
  const auto get_rowid_span = [&](std::string_view rows) {
    return QueryCount(
        database,
        Format("SELECT max(_rowid_) - (SELECT min(_rowid_) FROM {}) + 1 FROM {}", name, rows));
  };
  const auto first_span =
      get_rowid_span(Format("(SELECT _rowid_ FROM {} ORDER BY 1 LIMIT {})", name, kMaxCountedRows));
  const auto total_span = get_rowid_span(name);
  const auto max_rows = QueryCount(
      database, "SELECT page_count * page_size / 8 FROM pragma_page_count, pragma_page_size");
  if (first_span && first_span <= kMaxCountedRows * 11 / 10 && total_span &&
      total_span <= max_rows) {
    return total_span;
  }
  return QueryCount(database, "SELECT count(*) FROM " + name);
}

// A single INTEGER primary key is the rowid, and is the only kind of primary key without an index.
constexpr std::string_view kColumnsQuery = R"(
  SELECT c.name, c.type, c.pk > 0,
         c."notnull" OR (c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')),
         (SELECT 'main.' || f."table" || '.' || coalesce(f."to",
                   (SELECT name FROM pragma_table_info(f."table") WHERE pk = f.seq + 1))
          FROM pragma_foreign_key_list(?1) f WHERE f."from" = c.name COLLATE NOCASE)
  FROM pragma_table_xinfo(?1) c WHERE c.hidden <> 1 ORDER BY c.cid)";

Result<> ReadColumns(Database& database, Comments& comments, TableInfo& table) {
  auto rows = database.QueryRows(kColumnsQuery, {table.name});
  // A view of a dropped table, or a virtual table without its module, does not fail the listing.
  if (!rows && rows.error().code == code::kQueryFailed) {
    table.comment = "Cannot be read: " + rows.error().message;
    return {};
  }
  for (const auto& row : TRY(std::move(rows))) {
    table.columns.push_back({.name = row[0],
                             .type = row[1],
                             .nullable = row[3] == "0",
                             .primary_key = row[2] == "1",
                             .references = row[4],
                             .comment = comments[ToLower(row[0])]});
  }
  return {};
}

}  // namespace

Result<std::vector<TableInfo>> ReadTables(Database& database, const TableFilter& filter) {
  if (!filter.database.empty() && !EqualsIgnoringCase(filter.database, kMainDatabase)) {
    return MakeError(code::kNotFound, Format("There is no database \"{}\".", filter.database),
                     {"A SQLite file holds one database: use --database main."});
  }
  constexpr std::string_view kTablesQuery = R"(
    SELECT name, type, sql, rootpage FROM sqlite_schema
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
      AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')
      AND ?1 COLLATE NOCASE IN ('', name, 'main.' || name))";
  std::vector<TableInfo> tables;
  for (const auto& row : TRY(database.QueryRows(kTablesQuery, {filter.table}))) {
    TableInfo table{.schema = std::string(kMainDatabase), .name = row[0], .kind = row[1]};
    const bool is_stored = row[3] != "0";
    if (!is_stored && table.kind == "table") table.kind = "virtual table";
    Comments comments = is_stored ? ReadComments(row[2]) : Comments();
    table.comment = comments[""];
    if (is_stored) table.row_estimate = EstimateRows(database, table.name);
    if (filter.with_columns) TRY(ReadColumns(database, comments, table));
    tables.push_back(std::move(table));
  }
  return tables;
}

}  // namespace penstock::connectors::sqlite

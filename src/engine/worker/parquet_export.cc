#include "engine/worker/parquet_export.h"

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock::engine {
namespace {

// DuckDB writes a HUGEINT (the type of every integer sum) to Parquet as a double, truncates an
// INTERVAL to milliseconds, and drops the offset of a TIMETZ. Returns `type_name` with those types
// replaced at every nesting depth.
Result<std::string> GetLosslessParquetType(std::string_view type_name) {
  const Statement type = TRY(Statement::Parse(type_name));
  std::string lossless_type;
  const char* copy_start = type_name.begin();
  std::vector<int> unnamed_member_counts;  // One per open parenthesis; -1 outside a STRUCT.
  for (size_t index = 0; index < type.size(); ++index) {
    const std::string_view text = type.GetToken(index).text;
    const bool is_field_name =
        index + 1 < type.size() && !type.HasToken(index + 1, {",", "(", ")", "[", "with"});
    lossless_type.append(std::exchange(copy_start, text.end()), text.begin());
    // DuckDB cannot parse its own output for a STRUCT with unnamed members, so generate names.
    if (!unnamed_member_counts.empty() && unnamed_member_counts.back() >= 0 &&
        type.HasToken(index - 1, {"(", ","}) && !is_field_name) {
      lossless_type += Format("v{} ", ++unnamed_member_counts.back());
    }
    if (type.HasToken(index, {"("}))
      unnamed_member_counts.push_back(type.HasToken(index - 1, {"struct"}) ? 0 : -1);
    if (type.HasToken(index, {")"})) unnamed_member_counts.pop_back();
    if (is_field_name) {
      lossless_type += text;
    } else if (type.HasToken(index, {"time"}) && type.HasToken(index + 1, {"with"})) {
      lossless_type += "VARCHAR";
      index += 3;  // WITH TIME ZONE
      copy_start = type.GetToken(index).text.end();
    } else if (type.HasToken(index, {"hugeint", "uhugeint"})) {
      lossless_type += "DECIMAL(38,0)";
    } else {
      lossless_type += type.HasToken(index, {"interval"}) ? "VARCHAR" : text;
    }
  }
  return lossless_type.append(copy_start, type_name.end());
}

// Returns `query` with NULL for each parameter, so that DESCRIBE works before values are bound.
Result<std::string> ReplaceParameters(std::string_view query) {
  const Statement statement = TRY(Statement::Parse(query));
  TokenEdits edits;
  for (size_t i = 0; i < statement.size(); ++i) {
    if (statement.GetToken(i).kind == sql::TokenKind::kParameter) edits[i] = "NULL";
  }
  return statement.ApplyEdits(edits);
}

}  // namespace

bool IsParquetCopy(const Statement& statement, size_t path_index) {
  for (size_t i = path_index + 1; i < statement.size(); ++i) {
    if (statement.HasToken(i, {"format"}))
      return ToLower(statement.UnquoteToken(i + 1)) == "parquet";
  }
  fs::path path = ToLower(statement.UnquoteToken(path_index));
  if (path.extension() == ".gz" || path.extension() == ".zst") path.replace_extension();
  return path.native().ends_with(".parquet");
}

Result<std::string> AddLosslessCasts(const Statement& statement, duckdb_connection connection,
                                     std::vector<std::string>& warnings) {
  const size_t source_index = statement.command_index() + 1;
  const size_t to_index = statement.FindToken(source_index, {"to", "from"});
  std::string original_text(statement.text());
  if (!statement.HasToken(to_index, {"to"}) || !IsParquetCopy(statement, to_index + 1))
    return original_text;

  std::string source(statement.GetTextRange(source_index, to_index));
  if (const size_t list_index = statement.FindToken(source_index, {"(", "to"});
      list_index > source_index && list_index < to_index) {
    source = Format("(SELECT {} FROM {})", statement.GetTextRange(list_index + 1, to_index - 1),
                    statement.GetTextRange(source_index, list_index));
  }
  const auto columns = duck::QueryStrings(
      connection, Format("SELECT column_name, column_type FROM (DESCRIBE FROM {})",
                         TRY(ReplaceParameters(source))));
  // If DESCRIBE fails, executing the original statement reports the error.
  if (!columns) return original_text;
  std::vector<std::string> casts;
  for (const auto& column : *columns) {
    const std::string name = QuoteByDoubling(column[0], '"');
    const std::string lossless_type = TRY(GetLosslessParquetType(column[1]));
    if (lossless_type == column[1]) continue;
    casts.push_back(Format("CAST({0} AS {1}) AS {0}", name, lossless_type));
    if (!column[1].contains("INTERVAL") && !column[1].contains("TIME WITH")) continue;
    warnings.push_back(Format("Column {} is written as {}, which Parquet stores without loss.",
                              name, lossless_type));
  }
  if (casts.empty()) return original_text;
  return statement.ReplaceRange(
      source_index, to_index,
      Format(" (SELECT * REPLACE ({}) FROM {}) ", JoinStrings(casts, ", "), source));
}

Result<> RejectLossyExport(const Statement& statement, duckdb_connection connection) {
  if (!IsParquetCopy(statement, statement.command_index())) return {};
  // `EXPORT DATABASE name TO 'path'` exports the named database instead of the current one.
  const size_t name_index = statement.command_index() + 2;
  const std::string database = statement.HasToken(name_index + 1, {"to"})
                                   ? QuoteByDoubling(statement.UnquoteToken(name_index), '\'')
                                   : "current_database()";
  const auto columns = TRY(duck::QueryStrings(
      connection,
      Format("SELECT table_name, column_name, data_type FROM system.main.duckdb_columns() "
             "WHERE table_oid IN (SELECT table_oid FROM system.main.duckdb_tables() "
             "WHERE lower(database_name) = lower({}))",
             database)));
  for (const auto& column : columns) {
    if (TRY(GetLosslessParquetType(column[2])) == column[2]) continue;
    return MakeError(
        code::kInvalidInput,
        Format("EXPORT DATABASE would change the values of {}.{}, since DuckDB does not "
               "write {} to Parquet exactly.",
               column[0], column[1], column[2]),
        {"Use FORMAT csv, or write each table with COPY ... TO."});
  }
  return {};
}

}  // namespace penstock::engine

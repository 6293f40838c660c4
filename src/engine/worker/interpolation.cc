#include "engine/worker/interpolation.h"

#include "base/format.h"

namespace penstock::engine {
namespace {

// The macro casts a DECIMAL or a FLOAT to DOUBLE, and returns any other type unchanged.
constexpr std::string_view kOperandMacro = "penstock_operand";

// Adds to `edits` only if the token at `name_index` calls an interpolating aggregate.
void WrapOperand(const Statement& statement, size_t name_index, TokenEdits& edits) {
  size_t before_operand = name_index + 1;
  if (statement.HasToken(name_index, {"percentile_cont"})) {
    const size_t close_index = statement.FindToken(name_index + 2, {});
    // WITHIN GROUP (ORDER BY operand)
    if (!statement.HasToken(close_index + 1, {"within"})) return;
    before_operand = close_index + 5;
  } else if (!statement.HasToken(name_index, {"median", "quantile_cont", "mad", "approx_quantile",
                                              "reservoir_quantile"})) {
    return;
  } else if (statement.HasToken(before_operand + 1, {"distinct", "all"})) {
    ++before_operand;
  }
  // Outside an expression, the name refers to a table, a macro or an alias.
  const bool starts_expression =
      statement.GetToken(name_index - 1).kind == sql::TokenKind::kSymbol
          ? !statement.HasToken(name_index - 1, {".", ")"})
          : statement.HasToken(name_index - 1,
                               {"all", "and", "between", "by", "case", "distinct", "else", "having",
                                "not", "or", "qualify", "select", "then", "using", "when"});
  if (!starts_expression) return;
  const size_t end = statement.FindToken(
      before_operand + 1, {",", "order", "asc", "desc", "nulls", "ignore", "respect"});
  const size_t close_index = statement.FindToken(before_operand + 1, {});
  const bool defines_cte = statement.HasToken(close_index + 1, {"as"}) &&
                           statement.HasToken(close_index + 2, {"(", "materialized", "not"});
  if (end == before_operand + 1 || close_index >= statement.size() || defines_cte) return;
  edits[before_operand] = Format("{} {}(", statement.GetToken(before_operand).text, kOperandMacro);
  edits[end] = Format(") {}", statement.GetToken(end).text);
}

// SUMMARIZE rounds the quartiles of a DECIMAL to integers. The rewritten query summarizes each
// column twice in one scan, and takes only those quartiles from the second, wrapped, copy.
void RewriteSummarize(const Statement& statement, size_t keyword_index, TokenEdits& edits) {
  if (keyword_index != statement.start_index() && !statement.HasToken(keyword_index - 1, {"("}))
    return;
  const size_t last_index = statement.FindToken(keyword_index + 1, {";"}) - 1;
  if (last_index == keyword_index) return;
  const bool is_query = statement.StartsQuery(keyword_index + 1);
  // SUMMARIZE resolves columns by name, so a subquery gives the copies unique names.
  edits[keyword_index] = Format(
      "WITH penstock_summary AS MATERIALIZED (SELECT *, row_number() OVER () AS column_index "
      "FROM (SUMMARIZE FROM (SELECT *, {}(COLUMNS(*)) FROM {}",
      kOperandMacro, is_query ? "(" : "");
  std::string quartiles;
  for (const std::string_view name : {"q25", "q50", "q75"}) {
    quartiles += Format(
        "{0}CASE WHEN original.column_type LIKE 'DECIMAL%' THEN wrapped.{1} ELSE original.{1} END "
        "AS {1}",
        quartiles.empty() ? "" : ", ", name);
  }
  edits.try_emplace(last_index, statement.GetToken(last_index).text).first->second += Format(
      "{}))) SELECT original.* EXCLUDE (column_index) REPLACE ({}) "
      "FROM penstock_summary original JOIN penstock_summary wrapped ON wrapped.column_index = "
      "original.column_index + (SELECT count(*) // 2 FROM penstock_summary) "
      "ORDER BY original.column_index",
      is_query ? ")" : "", quartiles);
}

std::string BuildMacroDefinition() {
  std::string sql = Format("CREATE TEMP MACRO IF NOT EXISTS {}(value) AS value", kOperandMacro);
  // Without an overload of its own, an integer would be cast to DOUBLE and lose digits.
  for (const std::string_view type :
       {"DOUBLE", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT"}) {
    sql += Format(", (value {}) AS value", type);
  }
  return sql;
}

}  // namespace

Result<std::string> WrapInterpolatedOperands(const Statement& statement,
                                             duckdb_connection connection) {
  const Effect& effect = statement.effect();
  TokenEdits edits;
  if (effect.action != "create" || effect.kind == "table" || effect.is_temporary) {
    for (size_t index = 1; index < statement.size(); ++index) {
      if (statement.HasToken(index + 1, {"("})) WrapOperand(statement, index, edits);
    }
    for (size_t index = 0; index < statement.size(); ++index) {
      if (statement.HasToken(index, {"summarize"})) RewriteSummarize(statement, index, edits);
    }
  }
  if (!edits.empty()) TRY(duck::Execute(connection, BuildMacroDefinition()));
  return statement.ApplyEdits(edits);
}

std::string UnwrapColumnName(std::string column_name) {
  const std::string call_start = Format("{}(", kOperandMacro);
  for (size_t start = 0; (start = column_name.find(call_start, start)) != std::string::npos;) {
    column_name.erase(start, call_start.size());
    size_t index = start;
    for (int depth = 1; index < column_name.size(); ++index) {
      depth += (column_name[index] == '(') - (column_name[index] == ')');
      if (depth == 0) break;
    }
    column_name.erase(index, 1);
  }
  return column_name;
}

}  // namespace penstock::engine

#include "connectors/salesforce/dialect.h"

#include "base/format.h"
#include "sql/guard_rules.h"

namespace penstock::connectors::salesforce {
namespace {

using enum sql::ErrorPattern::Kind;

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "No such column '", "' on entity"},
                                                {kTable, "sObject type '", "' is not supported"}};

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  const sql::Token& next = statement[index + 1];
  if (statement[index].Is("for") && sql::IsOneOf(next, " view reference ")) {
    return sql::MakeReadOnlyError(
        Format("FOR {} marks the records as recently viewed", sql::FormatToken(next)));
  }
  if (statement[index].Is("update") && sql::IsOneOf(next, " tracking viewstat ")) {
    return sql::MakeReadOnlyError(Format("UPDATE {} changes statistics", sql::FormatToken(next)));
  }
  return {};
}

}  // namespace

// SOQL has no comments. The lexer accepts them, and `ParseSoql` removes them from the query.
constexpr sql::Dialect kDialect = {
    .name = "SOQL",
    .statement_key = "soql",
    .grammar = {.name_quotes = "",
                .parameter_markers = "",
                .has_doubled_quotes = false,
                .has_backslash_escapes = true},
    .literals = {.bytes_template = "",
                 .empty_list = {.in = "Id = NULL",
                                .not_in = "Id != NULL",
                                .replaces_operand = true},
                 .like_escape = sql::LikeEscape::kStringEscape,
                 .has_typed_literals = false,
                 .has_unquoted_dates = true,
                 .has_parenthesized_numbers = false,
                 .rejects_list_comparison = true},
    .guard = {.query_keywords = " select ", .check_token = CheckToken},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::salesforce

#include "connectors/bigquery/dialect.h"

#include "sql/guard_rules.h"

namespace penstock::connectors::bigquery {
namespace {

using enum sql::ErrorPattern::Kind;

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "Unrecognized name: ", ""},
                                                {kTable, "Not found: Table ", " was not found"}};

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  const sql::Token& pipe_operator = statement[index + 2];
  if (statement.MatchesSequence(index, {"|", ">"}) &&
      sql::IsOneOf(pipe_operator, " insert create export ")) {
    return sql::MakeReadOnlyError(sql::FormatToken(pipe_operator) + " writes, also in a pipe");
  }
  return {};
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "GoogleSQL",
    .grammar = {.string_quotes = "'\"",
                .name_quotes = "`",
                .string_prefixes = " r b rb br ",
                .parameter_markers = "?@",
                .has_ascii_words = true,
                .has_doubled_quotes = false,
                .has_backslash_escapes = true,
                .has_backslash_escapes_in_names = true,
                .has_prefixed_double_quotes = true,
                .has_triple_quotes = true,
                .has_hash_comments = true,
                .escapes = {.letters = "bnrtfav",
                            .characters = "\b\n\r\t\f\a\v",
                            .nul_escape = "\\u0000"}},
    .literals = {.bytes_template = "from_hex('{}')",
                 .array_template = "([{}])",
                 .empty_list = {.in = "IN UNNEST([])"},
                 .like_escape = sql::LikeEscape::kBackslash},
    .guard = {.query_keywords = " select with from ", .check_token = CheckToken},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::bigquery

#include "connectors/snowflake/dialect.h"

#include "base/text.h"
#include "sql/guard_rules.h"

namespace penstock::connectors::snowflake {
namespace {

using enum sql::ErrorPattern::Kind;

constexpr sql::ErrorPattern kErrorPatterns[] = {{kColumn, "invalid identifier '", "'"},
                                                {kTable, "Object '", "' does not exist"}};

// IDENTIFIER('name') can refer to any object, including a function or a sequence.
Result<> CheckIdentifierArgument(const sql::StatementTokens& statement, size_t index) {
  if (statement[index].kind != sql::TokenKind::kString || !statement[index + 1].Is(")")) {
    return sql::MakeReadOnlyError(
        "IDENTIFIER can name a function, so its argument must be one string literal");
  }
  for (const std::string& part : SplitString(ReplaceAll(statement.GetName(index), "\"", ""), '.')) {
    TRY(sql::CheckFunctionName(TrimWhitespace(part), kDialect.guard));
  }
  return {};
}

Result<> CheckToken(const sql::StatementTokens& statement, size_t index) {
  if (statement.MatchesSequence(index, {"-", ">", ">"})) {
    return sql::MakeReadOnlyError("->> chains a second statement");
  }
  if (statement.MatchesSequence(index, {"identifier", "("})) {
    return CheckIdentifierArgument(statement, index + 2);
  }
  return {};
}

}  // namespace

constexpr sql::Dialect kDialect = {
    .name = "Snowflake",
    .information_schema = "INFORMATION_SCHEMA",
    .grammar = {.string_prefixes = " x ",
                .has_ascii_words = true,
                .has_backslash_escapes = true,
                .has_dollar_quotes = true,
                .has_slash_comments = true,
                .escapes = {.nul_escape = "\\u0000"}},
    .literals = {.array_template = "([{}])"},
    .guard = {.report_keywords = " show describe desc list ls ",
              .denied_functions = " system$* nextval getnextval to_query get_presigned_url ",
              .allowed_functions =
                  " system$typeof system$clustering_information system$clustering_depth"
                  " system$stream_has_data system$explain_json_to_text"
                  " system$last_change_commit_time ",
              .has_select_into = true,
              .has_attribute_calls = true,
              .check_token = CheckToken},
    .error_patterns = kErrorPatterns,
};

}  // namespace penstock::connectors::snowflake

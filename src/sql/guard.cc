#include "sql/guard.h"

#include "base/format.h"
#include "base/text.h"
#include "sql/guard_rules.h"

namespace penstock::sql {
namespace {

// The state of the statement's top level, or of one open parenthesis.
struct Scope {
  size_t open_index;              // The index of the "(". Out of range for the top level.
  bool awaits_statement = false;  // A WITH in this scope has not reached its main statement.
};

Result<> CheckCodeComment(std::string_view comment, const GuardRules& rules) {
  if (rules.is_allowed_code_comment != nullptr && TRY(rules.is_allowed_code_comment(comment))) {
    return {};
  }
  return MakeReadOnlyError("the server would run the comment " +
                           EscapeControlCharacters(TruncateUtf8(comment, 64)));
}

Result<std::vector<Token>> LexOneStatement(std::string_view text, const Dialect& dialect) {
  std::vector<Token> tokens;
  bool has_statement_ended = false;
  for (const Token& token : TRY(Lex(text, dialect))) {
    if (token.kind == TokenKind::kCodeComment) {
      TRY(CheckCodeComment(token.text, dialect.guard));
    } else if (token.Is(";")) {
      has_statement_ended = !tokens.empty();
    } else if (has_statement_ended) {
      return MakeReadOnlyError("a call runs one statement, and a second begins with " +
                               FormatToken(token));
    } else {
      tokens.push_back(token);
    }
  }
  if (!tokens.empty()) return tokens;
  return MakeError(code::kInvalidInput, "The query contains no statement.",
                   {"Write a SELECT in it."});
}

// `start_index` is the result of `statement.SkipExplain()`.
Result<> CheckStart(const StatementTokens& statement, size_t start_index) {
  const GuardRules& rules = statement.dialect().guard;
  const Token& first = statement[0];
  if (statement.IsQueryStart(0) || IsOneOf(first, rules.report_keywords)) return {};
  if (rules.check_start != nullptr && TRY(rules.check_start(statement))) return {};
  if (start_index == 0) {
    return MakeReadOnlyError(FormatToken(statement[statement.SkipOpenParentheses(0)]) +
                             " does not begin a query");
  }
  // Where ANALYZE is a synonym of EXPLAIN, ANALYZE TABLE still writes statistics.
  const Token& start = statement[start_index];
  const bool is_analyze_table = first.Is("analyze") && start.Is("table");
  if (statement.IsQueryStart(start_index) && !is_analyze_table) return {};
  if (IsOneOf(start, rules.report_keywords)) return {};
  return MakeReadOnlyError(Format("{} {} is not a query", FormatToken(first), FormatToken(start)));
}

// Rejects a write that is the body of a common table expression, or the main statement of a WITH.
Result<> CheckWith(const StatementTokens& statement, size_t index, size_t start_index,
                   Scope& scope) {
  const Token& word = statement[index];
  const Token& previous = statement[index - 1];
  const bool is_body = previous.Is("(") && IsOneOf(statement[index - 2], " as materialized ");
  const bool is_statement = scope.awaits_statement && !previous.Is(",") &&
                            !IsOneOf(previous, " with recursive by set cycle using ");
  // The other write keywords cannot begin a body, and `AS (replace(...))` is an expression.
  if ((is_body && IsOneOf(word, " insert update delete merge ")) ||
      (is_statement && (IsOneOf(word, kWriteKeywords) || word.Is("procedure")))) {
    return MakeReadOnlyError(FormatToken(word) + " changes data, also after WITH");
  }
  if (word.Is("with")) {
    // In any other position, as in WITH TIME ZONE or WITH ORDINALITY, it does not begin a query.
    scope.awaits_statement |= index == start_index || previous.Is("(");
  } else if (is_statement && IsOneOf(word, statement.dialect().guard.query_keywords)) {
    scope.awaits_statement = false;
  }
  return {};
}

// Returns true if the word at `index` is an alias or a field name instead of a keyword.
bool IsLabel(const StatementTokens& statement, size_t index) {
  const Token& previous = statement[index - 1];
  if (previous.Is("as")) return !statement[index - 2].Is("as") && !statement[index - 2].Is(".");
  return (previous.Is(".") || previous.Is(":")) &&
         previous.text.end() == statement[index].text.begin();
}

// Rejects SELECT INTO and row locking clauses.
Result<> CheckClause(const StatementTokens& statement, size_t index, const Scope& scope) {
  const Token& word = statement[index];
  const Token& next = statement[index + 1];
  if (statement.dialect().guard.has_select_into && word.Is("into") &&
      (!IsLabel(statement, index) || IsOneOf(next, " outfile dumpfile "))) {
    return MakeReadOnlyError("INTO writes a table, a file or a variable");
  }
  if (word.Is("for") && !statement[index + 2].Is("in") &&
      !IsOneOf(statement[scope.open_index - 1], " substring substr overlay ") &&
      (IsOneOf(next, " update share ") || statement.MatchesSequence(index + 1, {"no", "key"}) ||
       statement.MatchesSequence(index + 1, {"key", "share"}))) {
    return MakeReadOnlyError(Format("FOR {} locks rows", FormatToken(next)));
  }
  return {};
}

Result<> CheckCall(const StatementTokens& statement, size_t index) {
  if (!statement.IsCall(index)) return {};
  const GuardRules& rules = statement.dialect().guard;
  const std::string name = statement.GetName(index);
  Result<> result = CheckFunctionName(name, rules);
  if (!result && rules.has_attribute_calls && !statement[index + 1].Is("(")) {
    result.error().next_actions = {
        Format("x.{0} can call that function. If {0} is a column, write it without its table.",
               EscapeControlCharacters(name))};
  }
  return result;
}

}  // namespace

Result<> CheckReadOnly(std::string_view text, const Dialect& dialect, int nesting_depth) {
  const StatementTokens statement(TRY(LexOneStatement(text, dialect)), dialect, nesting_depth);
  const size_t token_count = statement.tokens().size();
  const size_t start_index = statement.SkipExplain();
  TRY(CheckStart(statement, start_index));
  std::vector<Scope> scopes = {{token_count}};
  for (size_t index = 0; index < token_count; ++index) {
    const Token& token = statement[index];
    if (token.Is("(")) {
      scopes.push_back({index});
    } else if (token.Is(")") && scopes.size() > 1) {
      scopes.pop_back();
    } else if (token.kind == TokenKind::kWord) {
      TRY(CheckWith(statement, index, start_index, scopes.back()));
      TRY(CheckClause(statement, index, scopes.back()));
    }
    TRY(CheckCall(statement, index));
    if (dialect.guard.check_token != nullptr) TRY(dialect.guard.check_token(statement, index));
  }
  return {};
}

}  // namespace penstock::sql

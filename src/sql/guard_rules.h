#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "sql/token.h"

// The building blocks of the guard, which a dialect's `GuardRules` functions also use.
namespace penstock::sql {

// The statements that can appear in place of a query: after WITH or EXPLAIN, or in a pipe.
inline constexpr WordList kWriteKeywords =
    " insert update delete merge replace create call export ";

// The tokens of the one statement that the guard is checking, without comments and semicolons.
class StatementTokens {
 public:
  StatementTokens(std::vector<Token> tokens, const Dialect& dialect, int nesting_depth)
      : tokens_(std::move(tokens)), dialect_(dialect), nesting_depth_(nesting_depth) {}

  const std::vector<Token>& tokens() const { return tokens_; }
  const Dialect& dialect() const { return dialect_; }
  int nesting_depth() const { return nesting_depth_; }

  // Returns an empty symbol if `index` is out of range.
  const Token& operator[](size_t index) const { return GetTokenOrEmpty(tokens_, index); }

  // Returns the unquoted, lowercase value of the token at `index`.
  std::string GetName(size_t index) const;

  // Returns true if the tokens from `index` on are the given words and symbols.
  bool MatchesSequence(size_t index, std::initializer_list<std::string_view> sequence) const;

  // Returns true if the token at `index` is a name in a position where it can call a function.
  bool IsCall(size_t index) const;

  // Returns the index of the first token from `index` on that is not "(".
  size_t SkipOpenParentheses(size_t index) const;

  // Returns true if a query begins at `index`, possibly inside parentheses.
  bool IsQueryStart(size_t index) const;

  // Returns the index of the first token after a leading EXPLAIN and its options, or 0 if the
  // statement does not begin with one of `GuardRules::explain_keywords`.
  size_t SkipExplain() const;

 private:
  std::vector<Token> tokens_;
  const Dialect& dialect_;
  int nesting_depth_;
};

// Returns the `read_only_violation` error. `reason` completes "This connection is read-only: ".
std::unexpected<Error> MakeReadOnlyError(std::string_view reason);

// Fails if `rules` deny the function `lowercase_name`.
Result<> CheckFunctionName(std::string_view lowercase_name, const GuardRules& rules);

// Formats `token` for an error message: in upper case, truncated and without control characters.
std::string FormatToken(const Token& token);

}  // namespace penstock::sql

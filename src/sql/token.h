#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sql/dialect.h"

namespace penstock::sql {

enum class TokenKind {
  kWord,  // A keyword or an unquoted identifier
  kQuotedName,
  kString,  // Includes its prefix and quotes, in any of the dialect's forms
  kNumber,
  kParameter,    // A native parameter marker: $1, ?1, ?, :name
  kPlaceholder,  // {{ name }} outside a string
  kSymbol,       // One character
  kCodeComment,  // A comment that begins with one of `Grammar::code_comment_prefixes`
};

struct Token {
  TokenKind kind;
  std::string_view text;  // A view into the lexed text, so it also identifies the token's position.

  // Returns true if this is the unquoted word, in any letter case, or the symbol `word_or_symbol`.
  bool Is(std::string_view word_or_symbol) const;
};

// Returns true if `words` contains the lowercase `word`.
bool IsListed(WordList words, std::string_view word);

// Returns true if `token` is an unquoted word, in any letter case, that `words` contains.
bool IsOneOf(const Token& token, WordList words);

// Returns the letters before the opening quote of a string or a quoted name, in lower case.
std::string GetPrefix(const Token& token);

// Returns an empty symbol if `index` is out of range, including an index that wrapped below 0.
const Token& GetTokenOrEmpty(std::span<const Token> tokens, size_t index);

}  // namespace penstock::sql

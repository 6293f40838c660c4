#include "sql/token.h"

#include "base/text.h"

namespace penstock::sql {

bool Token::Is(std::string_view word_or_symbol) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kSymbol) &&
         EqualsIgnoringCase(text, word_or_symbol);
}

bool IsListed(WordList words, std::string_view word) {
  if (word.empty() || word.contains(' ')) return false;
  for (size_t index = words.find(word); index != words.npos; index = words.find(word, index + 1)) {
    if (words[index - 1] == ' ' && words[index + word.size()] == ' ') return true;
  }
  return false;
}

bool IsOneOf(const Token& token, WordList words) {
  return token.kind == TokenKind::kWord && IsListed(words, ToLower(token.text));
}

std::string GetPrefix(const Token& token) {
  return ToLower(token.text.substr(0, token.text.find_first_of("'\"`[$")));
}

const Token& GetTokenOrEmpty(std::span<const Token> tokens, size_t index) {
  static constexpr Token kEmptyToken = {TokenKind::kSymbol, ""};
  return index < tokens.size() ? tokens[index] : kEmptyToken;
}

}  // namespace penstock::sql

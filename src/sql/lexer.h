#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "sql/token.h"

namespace penstock::sql {

// Returns the tokens of `text`, without whitespace and comments. Fails on an unterminated string,
// quoted name or comment, and reports its line.
Result<std::vector<Token>> Lex(std::string_view text, const Dialect& dialect);

// Returns the text of each statement, without semicolons. Empty statements are omitted.
Result<std::vector<std::string_view>> SplitStatements(std::string_view text,
                                                      const Dialect& dialect);

// Returns the length of the {{ name }} placeholder that `text` begins with, or 0 if there is none.
size_t GetPlaceholderLength(std::string_view text);

// Returns the value of a word, a quoted name or a string, with its quotes and escapes removed.
std::string Unquote(const Token& token, const Dialect& dialect);

// Returns `name` unchanged if the dialect has no quoted identifiers.
std::string QuoteName(std::string_view name, const Dialect& dialect);

// Use `FormatLiteral` in parameters.h instead for text that may contain NUL.
std::string QuoteString(std::string_view text, const Dialect& dialect);

}  // namespace penstock::sql

#pragma once

#include <string_view>

#include "sql/token.h"

// The rules for quoted text that the lexer and `Unquote` share. Internal to this target.
namespace penstock::sql {

// Returns true if a backslash begins an escape in a string or quoted name with this `prefix`.
bool HasBackslashEscapes(TokenKind kind, std::string_view prefix, const Grammar& grammar);

// `rest` follows a string's closing quote. Returns the length of the whitespace, comments and
// opening quote with which it continues that string, or 0 if it does not.
size_t GetContinuationLength(std::string_view rest);

}  // namespace penstock::sql

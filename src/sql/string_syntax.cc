#include "sql/string_syntax.h"

#include "base/text.h"

namespace penstock::sql {

bool HasBackslashEscapes(TokenKind kind, std::string_view prefix, const Grammar& grammar) {
  if (kind == TokenKind::kQuotedName) return grammar.has_backslash_escapes_in_names;
  return prefix == "e" || grammar.has_backslash_escapes;
}

size_t GetContinuationLength(std::string_view rest) {
  bool has_newline = false;
  for (size_t offset = 0; offset < rest.size();) {
    if (rest.substr(offset).starts_with("--")) {
      offset = rest.find_first_of("\n\r", offset);
    } else if (IsSpace(rest[offset])) {
      has_newline |= rest[offset] == '\n' || rest[offset] == '\r';
      ++offset;
    } else {
      return has_newline && rest[offset] == '\'' ? offset + 1 : 0;
    }
  }
  return 0;
}

}  // namespace penstock::sql

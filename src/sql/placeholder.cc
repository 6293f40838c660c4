#include "sql/placeholder.h"

#include "base/text.h"
#include "sql/lexer.h"

namespace penstock::sql {

std::string_view FindPlaceholder(std::string_view text) {
  for (size_t offset = text.find("{{"); offset != text.npos; offset = text.find("{{", offset + 1)) {
    if (const size_t length = GetPlaceholderLength(text.substr(offset)))
      return text.substr(offset, length);
  }
  return {};
}

std::string_view GetPlaceholderName(std::string_view placeholder) {
  return TrimWhitespace(placeholder.substr(2, placeholder.size() - 4));
}

}  // namespace penstock::sql

#include "connector_api/keyword_string.h"

#include "base/text.h"

namespace penstock {
namespace {

// Returns true if a semicolon precedes the second key of `text`.
bool IsSemicolonSeparated(std::string_view text) {
  return text.find(';') < text.find('=', text.find('=') + 1);
}

// Removes a value in quotes or braces from the start of `text`. libpq escapes with a backslash, and
// the semicolon syntax by doubling the closing character.
std::optional<std::string> ConsumeQuotedValue(std::string_view& text, bool uses_semicolons) {
  const char closing_quote = text[0] == '{' ? '}' : text[0];
  std::string value;
  for (size_t index = 1; index < text.size(); ++index) {
    const bool is_escape =
        index + 1 < text.size() &&
        (uses_semicolons ? text[index] == closing_quote && text[index + 1] == closing_quote
                         : text[index] == '\\');
    if (!is_escape && text[index] == closing_quote) {
      text.remove_prefix(index + 1);
      return value;
    }
    if (is_escape) ++index;
    value += text[index];
  }
  return std::nullopt;
}

}  // namespace

std::optional<KeywordPairs> ParseKeywordString(std::string_view text) {
  const bool uses_semicolons = IsSemicolonSeparated(text);
  const std::string_view separators = uses_semicolons ? ";" : " \t\r\n";
  const std::string_view opening_quotes = uses_semicolons ? "'\"{" : "'\"";
  KeywordPairs pairs;
  while (!(text = TrimWhitespace(text)).empty()) {
    if (separators.contains(text[0])) {
      text.remove_prefix(1);
      continue;
    }
    const size_t equals = text.find('=');
    const std::string_view key = TrimWhitespace(text.substr(0, equals));
    if (equals == text.npos || !IsAlphanumeric(key, uses_semicolons ? "_- " : "_-")) {
      return std::nullopt;
    }
    text = TrimWhitespace(text.substr(equals + 1));
    if (!text.empty() && opening_quotes.contains(text[0])) {
      const auto value = ConsumeQuotedValue(text, uses_semicolons);
      if (!value) return std::nullopt;
      pairs.emplace_back(key, *value);
    } else {
      const std::string_view value = text.substr(0, text.find_first_of(separators));
      pairs.emplace_back(key, TrimWhitespace(value));
      text.remove_prefix(value.size());
    }
  }
  return pairs;
}

}  // namespace penstock

#include <charconv>

#include "base/text.h"
#include "sql/lexer.h"
#include "sql/string_syntax.h"

namespace penstock::sql {
namespace {

void AppendCodePoint(std::string& out, uint32_t code) {
  if (code < 0x80) {
    out += static_cast<char>(code);
    return;
  }
  const int trailing_count = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((0xFF80 >> trailing_count) | (code >> (6 * trailing_count)));
  for (int i = trailing_count - 1; i >= 0; --i)
    out += static_cast<char>(0x80 | ((code >> (6 * i)) & 0x3F));
}

// Removes a number of at most `max_digits` digits from the start of `rest`, and returns it.
std::optional<uint32_t> ConsumeNumber(std::string_view& rest, size_t max_digits, int base) {
  const std::string_view front = rest.substr(0, max_digits);
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(front.begin(), front.end(), number, base);
  if (error != std::errc()) return std::nullopt;
  rest.remove_prefix(end - front.begin());
  return number;
}

// If `first` is a high surrogate and `rest` begins with `escape`, consumes the low surrogate and
// returns the pair's code point. Otherwise returns `first`.
uint32_t JoinSurrogates(uint32_t first, std::string_view& rest, std::string_view escape) {
  if (first < 0xD800 || first > 0xDBFF || !rest.starts_with(escape)) return first;
  rest.remove_prefix(escape.size());
  return 0x10000 + ((first & 0x3FF) << 10) + (ConsumeNumber(rest, 4, 16).value_or(0) & 0x3FF);
}

// Consumes the escape sequence whose backslash precedes `rest`, and appends its value to `out`.
void ConsumeEscape(std::string_view& rest, const EscapeRules& rules, std::string& out) {
  const char c = rest.front();
  const auto append_code = [&](uint32_t code) {
    rules.numeric_escapes_are_bytes ? out.push_back(static_cast<char>(code))
                                    : AppendCodePoint(out, code);
  };
  if (rules.has_numeric_escapes && c >= '0' && c <= '7') {
    return append_code(*ConsumeNumber(rest, 3, 8));
  }
  rest.remove_prefix(1);
  if (rules.has_numeric_escapes && (c == 'x' || c == 'u' || c == 'U')) {
    if (const auto code = ConsumeNumber(rest, c == 'x' ? 2 : c == 'u' ? 4 : 8, 16)) {
      return c == 'x' ? append_code(*code)
                      : AppendCodePoint(out, JoinSurrogates(*code, rest, "\\u"));
    }
  }
  if (rules.retained_backslash_before.contains(c)) out += '\\';
  out += rules.letters.contains(c) ? rules.characters[rules.letters.find(c)] : c;
}

std::string DecodeUnicodeEscapes(std::string_view rest, char escape) {
  std::string out;
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c != escape) {
      out += c;
    } else if (rest.starts_with(escape)) {
      out += escape;
      rest.remove_prefix(1);
    } else {
      const bool is_long_form = rest.starts_with('+');
      rest.remove_prefix(is_long_form ? 1 : 0);
      const uint32_t code = ConsumeNumber(rest, is_long_form ? 6 : 4, 16).value_or(0xFFFD);
      AppendCodePoint(out, JoinSurrogates(code, rest, {&escape, 1}));
    }
  }
  return out;
}

// Returns the escape character of the UESCAPE clause in `suffix`, or a backslash if there is none.
char FindEscapeChar(std::string_view suffix, const Dialect& dialect) {
  const auto clause = Lex(suffix, dialect);
  if (!clause || clause->size() < 2) return '\\';
  const Token& text = (*clause)[1];
  return GetPrefix(text) == "u&" ? '\\' : Unquote(text, dialect)[0];
}

std::string EscapeWithBackslashes(std::string_view text, char quote, const Grammar& grammar) {
  std::string out(1, quote);
  for (const char c : text) {
    if (c == quote) {
      out += grammar.has_doubled_quotes ? quote : '\\';
      out += c;
    } else if (c == '\\' || c == '\n' || c == '\r') {
      out += c == '\\' ? "\\\\" : c == '\n' ? "\\n" : "\\r";
    } else if (c == '\0' && !grammar.escapes.nul_escape.empty()) {
      out += grammar.escapes.nul_escape;
    } else {
      out += c;
    }
  }
  return out + quote;
}

}  // namespace

std::string Unquote(const Token& token, const Dialect& dialect) {
  const bool is_string = token.kind == TokenKind::kString;
  if (!is_string && token.kind != TokenKind::kQuotedName) return std::string(token.text);
  const Grammar& grammar = dialect.grammar;
  const std::string prefix = GetPrefix(token);
  std::string_view rest = token.text.substr(prefix.size());
  const char quote = rest.front();
  size_t width = quote == '$' ? rest.find('$', 1) + 1 : 1;
  const bool is_triple_quoted =
      is_string && grammar.has_triple_quotes && rest.starts_with(std::string(3, quote));
  if (is_triple_quoted) width = 3;
  if (quote == '$' || quote == '[' || prefix.contains('r')) {
    return std::string(rest.substr(width, rest.size() - 2 * width));
  }

  const bool has_backslash_escapes = HasBackslashEscapes(token.kind, prefix, grammar);
  rest.remove_prefix(width);
  std::string out;
  while (rest.size() > width) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (has_backslash_escapes && c == '\\') {
      ConsumeEscape(rest, grammar.escapes, out);
    } else if (c != quote || is_triple_quoted) {
      out += c;
    } else if (rest.starts_with(quote)) {
      out += c;
      rest.remove_prefix(1);
    } else if (const size_t gap = is_string ? GetContinuationLength(rest) : 0) {
      rest.remove_prefix(gap);
    } else {
      break;
    }
  }
  return prefix == "u&" ? DecodeUnicodeEscapes(out, FindEscapeChar(rest, dialect)) : out;
}

std::string QuoteName(std::string_view name, const Dialect& dialect) {
  const Grammar& grammar = dialect.grammar;
  if (grammar.name_quotes.empty()) return std::string(name);
  const char quote = grammar.name_quotes.front();
  return grammar.has_backslash_escapes_in_names ? EscapeWithBackslashes(name, quote, grammar)
                                                : QuoteByDoubling(name, quote);
}

std::string QuoteString(std::string_view text, const Dialect& dialect) {
  const Grammar& grammar = dialect.grammar;
  if (grammar.has_backslash_escapes) return EscapeWithBackslashes(text, '\'', grammar);
  if (dialect.literals.prefers_escape_strings && text.contains('\\')) {
    return "E" + QuoteByDoubling(ReplaceAll(text, "\\", "\\\\"), '\'');
  }
  return QuoteByDoubling(text, '\'');
}

}  // namespace penstock::sql

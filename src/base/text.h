#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// These functions are locale-independent. Case conversion applies only to ASCII letters.
namespace penstock {

constexpr bool IsDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }
constexpr bool IsSpace(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool IsHexDigit(char c) { return IsDigit(c) || (IsLetter(c) && (c | 0x20) <= 'f'); }

// Returns true for a letter, a digit, or a byte of a non-ASCII character.
constexpr bool IsWordByte(char c) { return IsLetter(c) || IsDigit(c) || (c & 0x80) != 0; }

// Returns true if `text` is empty or contains only letters, digits and `extra_characters`.
constexpr bool IsAlphanumeric(std::string_view text, std::string_view extra_characters) {
  return std::ranges::all_of(
      text, [&](char c) { return IsLetter(c) || IsDigit(c) || extra_characters.contains(c); });
}

std::string ToLower(std::string_view text);
std::string ToUpper(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
std::string_view TrimWhitespace(std::string_view text);
std::vector<std::string> SplitString(std::string_view text, char separator);
std::string JoinStrings(std::span<const std::string> parts, std::string_view separator);
std::string ReplaceAll(std::string_view text, std::string_view pattern,
                       std::string_view replacement);
bool ContainsString(std::span<const std::string> list, std::string_view value);

// Converts "shop-EU" to "shop_eu" and "lateOrders" to "late_orders". Non-ASCII bytes are kept.
std::string ToSnakeCase(std::string_view text);

// Encloses `text` in `quote` and doubles each `quote` inside it, as in SQL and CSV.
std::string QuoteByDoubling(std::string_view text, char quote);

// Inserts `escape` before each character that is in `special_characters`.
std::string EscapeCharacters(std::string_view text, std::string_view special_characters,
                             char escape);

// Encloses `text` in `quote` and escapes each `quote` and backslash inside it with a backslash.
std::string QuoteWithBackslashes(std::string_view text, char quote);

// Returns `text` as one POSIX shell argument, quoted only if necessary.
std::string QuoteShellArgument(std::string_view text);

std::string EncodeHex(std::string_view bytes);
std::optional<std::string> DecodeHex(std::string_view hex);

// Encodes every byte except the unreserved characters of RFC 3986 and `unescaped_characters`.
std::string PercentEncode(std::string_view text, std::string_view unescaped_characters = "");
std::string PercentDecode(std::string_view text);

// Returns the longest prefix of `text` within `max_bytes` that does not split a UTF-8 sequence.
std::string_view TruncateUtf8(std::string_view text, size_t max_bytes);

// Escapes control characters as \n, \t or \xNN, so that data cannot inject terminal sequences.
std::string EscapeControlCharacters(std::string_view text);

// Formats `bytes` with a binary unit, such as "1.5 MiB".
std::string FormatByteSize(uint64_t bytes);

// Returns up to `max_count` of the `candidates` that are similar to `word`, by edit distance.
std::vector<std::string> FindSimilarNames(std::string_view word,
                                          std::span<const std::string> candidates,
                                          size_t max_count = 3);

// Returns nullopt unless all of `text` is a valid number.
template <class Number = int64_t>
std::optional<Number> ParseNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return number;
}

}  // namespace penstock

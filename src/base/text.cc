#include "base/text.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/format.h"

namespace penstock {
namespace {

constexpr char ToLowerChar(char c) { return IsUpper(c) ? static_cast<char>(c | 0x20) : c; }
constexpr char ToUpperChar(char c) { return IsLetter(c) ? static_cast<char>(c & ~0x20) : c; }

std::optional<char> ParseHexByte(std::string_view pair) {
  uint8_t byte = 0;
  const auto [end, error] = std::from_chars(pair.begin(), pair.end(), byte, 16);
  if (pair.size() != 2 || error != std::errc() || end != pair.end()) return std::nullopt;
  return static_cast<char>(byte);
}

size_t ComputeEditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char source_char : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t substitution_cost =
          diagonal + (ToLowerChar(source_char) == ToLowerChar(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({substitution_cost, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string ToLower(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), ToLowerChar);
  return out;
}

std::string ToUpper(std::string_view text) {
  std::string out(text);
  std::ranges::transform(out, out.begin(), ToUpperChar);
  return out;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, ToLowerChar, ToLowerChar);
}

std::string_view TrimWhitespace(std::string_view text) {
  while (!text.empty() && IsSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && IsSpace(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string> SplitString(std::string_view text, char separator) {
  std::vector<std::string> parts;
  if (text.empty()) return parts;
  for (size_t offset = 0; (offset = text.find(separator)) != std::string_view::npos;) {
    parts.emplace_back(text.substr(0, offset));
    text.remove_prefix(offset + 1);
  }
  parts.emplace_back(text);
  return parts;
}

std::string JoinStrings(std::span<const std::string> parts, std::string_view separator) {
  std::string out;
  for (const std::string& part : parts) {
    if (&part != parts.data()) out += separator;
    out += part;
  }
  return out;
}

std::string ReplaceAll(std::string_view text, std::string_view pattern,
                       std::string_view replacement) {
  std::string out;
  for (size_t offset = 0;
       !pattern.empty() && (offset = text.find(pattern)) != std::string_view::npos;) {
    out.append(text.substr(0, offset)).append(replacement);
    text.remove_prefix(offset + pattern.size());
  }
  return out.append(text);
}

bool ContainsString(std::span<const std::string> list, std::string_view value) {
  return std::ranges::contains(list, value);
}

std::string ToSnakeCase(std::string_view text) {
  std::string out;
  char previous = ' ';
  for (const char c : text) {
    const bool is_word_byte = IsWordByte(c);
    const bool is_word_boundary = !is_word_byte || (IsUpper(c) && IsLower(previous));
    if (is_word_boundary && !out.empty() && out.back() != '_') out += '_';
    if (is_word_byte) out += ToLowerChar(c);
    previous = c;
  }
  if (out.ends_with('_')) out.pop_back();
  return out;
}

std::string QuoteByDoubling(std::string_view text, char quote) {
  return quote + ReplaceAll(text, std::string(1, quote), std::string(2, quote)) + quote;
}

std::string EscapeCharacters(std::string_view text, std::string_view special_characters,
                             char escape) {
  std::string out;
  for (const char c : text) {
    if (special_characters.contains(c)) out += escape;
    out += c;
  }
  return out;
}

std::string QuoteWithBackslashes(std::string_view text, char quote) {
  return quote + EscapeCharacters(text, std::string{quote, '\\'}, '\\') + quote;
}

std::string QuoteShellArgument(std::string_view text) {
  if (!text.empty() && IsAlphanumeric(text, "_-./:,@+")) return std::string(text);
  return "'" + ReplaceAll(text, "'", "'\\''") + "'";
}

std::string EncodeHex(std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  out.reserve(bytes.size() * 2);
  for (const unsigned char byte : bytes) {
    out += kDigits[byte >> 4];
    out += kDigits[byte & 15];
  }
  return out;
}

std::optional<std::string> DecodeHex(std::string_view hex) {
  std::string out;
  for (size_t offset = 0; offset < hex.size(); offset += 2) {
    const auto byte = ParseHexByte(hex.substr(offset, 2));
    if (!byte) return std::nullopt;
    out += *byte;
  }
  return out;
}

std::string PercentEncode(std::string_view text, std::string_view unescaped_characters) {
  std::string out;
  for (const char c : text) {
    if (IsLetter(c) || IsDigit(c) || std::string_view("-._~").contains(c) ||
        unescaped_characters.contains(c)) {
      out += c;
    } else {
      out += "%" + ToUpper(EncodeHex({&c, 1}));
    }
  }
  return out;
}

std::string PercentDecode(std::string_view text) {
  std::string out;
  for (size_t offset = 0; offset < text.size(); ++offset) {
    const auto byte = text[offset] == '%' ? ParseHexByte(text.substr(offset + 1, 2)) : std::nullopt;
    out += byte.value_or(text[offset]);
    if (byte) offset += 2;
  }
  return out;
}

std::string_view TruncateUtf8(std::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  for (int step_count = 0; step_count < 3 && max_bytes > 0 && (text[max_bytes] & 0xC0) == 0x80;
       ++step_count)
    --max_bytes;
  return text.substr(0, max_bytes);
}

std::string EscapeControlCharacters(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '\n' || c == '\t' || c == '\r') {
      out += c == '\n' ? "\\n" : c == '\t' ? "\\t" : "\\r";
    } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7F) {
      out += "\\x" + EncodeHex({&c, 1});
    } else {
      out += c;
    }
  }
  return out;
}

std::string FormatByteSize(uint64_t bytes) {
  if (bytes < 1024) return Format("{} B", bytes);
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB"};
  double size = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) size /= 1024;
  return ReplaceAll(Format("{:.1f} {}", size, kUnits[unit]), ".0 ", " ");
}

std::vector<std::string> FindSimilarNames(std::string_view word,
                                          std::span<const std::string> candidates,
                                          size_t max_count) {
  const size_t tolerance = std::max<size_t>(2, word.size() / 3);
  std::vector<std::pair<size_t, std::string>> matches;
  for (const std::string& candidate : candidates) {
    if (word.size() > candidate.size() + tolerance) continue;
    const size_t distance = ComputeEditDistance(word, candidate);
    if (distance <= tolerance && distance < word.size()) matches.emplace_back(distance, candidate);
  }
  std::ranges::sort(matches);
  std::vector<std::string> names;
  for (auto& [distance, name] : matches) {
    if (names.size() < max_count && !ContainsString(names, name)) names.push_back(std::move(name));
  }
  return names;
}

}  // namespace penstock

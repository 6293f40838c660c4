#include "formats/xlsx/code_format.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace penstock::xlsx {
namespace {

constexpr size_t kMaxFormatBytes = 1024;  // Excel allows 255 characters.

// Removes and returns the text before `delimiter`, and removes the delimiter.
std::string_view ConsumeUntil(std::string_view& text, char delimiter) {
  const std::string_view prefix = text.substr(0, text.find(delimiter));
  text.remove_prefix(std::min(prefix.size() + 1, text.size()));
  return prefix;
}

}  // namespace

bool CodeFormat::Section::MatchesCondition(double value) const {
  return comparison.empty() || comparison.contains(value < operand   ? '<'
                                                   : value > operand ? '>'
                                                                     : '=');
}

CodeFormat::Section CodeFormat::ParseSection(std::string_view& code) {
  Section section;
  bool is_quantity = false;
  bool in_fraction = false;
  while (!code.empty()) {
    const char c = code.front();
    code.remove_prefix(1);
    if (c == ';') break;
    if (c == '"') {
      section.literals.back() += ConsumeUntil(code, '"');
    } else if (c == '[') {
      const std::string_view content = ConsumeUntil(code, ']');
      const size_t length = std::min(content.find_first_not_of("<=>"), content.size());
      if (length > 0) {
        section.comparison = content.substr(0, length);
        section.operand = ParseNumber<double>(TrimWhitespace(content.substr(length))).value_or(0);
      }
      // "[$€-407]" specifies a currency, whereas "[$-407]" specifies only a locale.
      is_quantity |= content.starts_with('$') && !content.starts_with("$-");
    } else if (c == '\\' || c == '_' || c == '*') {
      // "_" and "*" fill space with the next character, and add no text.
      size_t length = std::min<size_t>(1, code.size());
      while (length < code.size() && (code[length] & 0xC0) == 0x80) ++length;
      if (c == '\\') section.literals.back() += code.substr(0, length);
      code.remove_prefix(length);
    } else if ((c == '0' || c == '#' || c == '?') && in_fraction) {
      ++section.max_fraction_length;
      if (c == '0') section.min_fraction_length = section.max_fraction_length;
    } else if (c == '0' || c == '#' || c == '?') {
      section.literals.emplace_back();
      if (c == '0' || section.min_integer_length > 0) ++section.min_integer_length;
    } else if (c == '.') {
      is_quantity |= std::exchange(in_fraction, true) || !section.literals.back().empty();
    } else {
      const bool is_exponent =
          (c | 0x20) == 'e' && (code.starts_with('+') || code.starts_with('-'));
      is_quantity |= is_exponent || std::string_view("%,/@").contains(c);
      section.literals.back() += c;
    }
  }
  const std::vector<std::string>& literals = section.literals;
  if (is_quantity || literals.size() == 1) return section;
  // Spaces, commas, points and apostrophes between digits group thousands in some locales.
  const bool has_separator =
      std::any_of(literals.begin() + 1, literals.end() - 1, [](const std::string& literal) {
        return literal.find_first_of("-/:)") != std::string::npos;
      });
  section.is_code = section.min_integer_length >= (in_fraction ? 3 : 2) || has_separator ||
                    (!literals.front().empty() && IsDigit(literals.front().back()));
  return section;
}

std::optional<CodeFormat> CodeFormat::Parse(std::string_view code) {
  if (code.size() > kMaxFormatBytes) return std::nullopt;
  CodeFormat format;
  // Without conditions, the later sections are for negative numbers, zero and text.
  do {
    format.sections_.push_back(ParseSection(code));
  } while (!code.empty() && !format.sections_.back().comparison.empty());
  if (std::ranges::none_of(format.sections_, &Section::is_code)) return std::nullopt;
  return format;
}

std::optional<std::string> CodeFormat::FormatNumber(std::string_view number) const {
  if (number.find_first_not_of("0123456789.") != number.npos) return std::nullopt;
  const double value = ParseNumber<double>(number).value_or(0);
  const auto section = std::ranges::find_if(
      sections_, [&](const Section& candidate) { return candidate.MatchesCondition(value); });
  std::string digits(ConsumeUntil(number, '.'));
  if (section == sections_.end() || !section->is_code ||
      number.size() > section->max_fraction_length) {
    return std::nullopt;
  }
  // The first placeholder receives all digits in excess of the other placeholders.
  const size_t placeholder_count = section->literals.size() - 1;
  digits.insert(0, std::max(section->min_integer_length, digits.size()) - digits.size(), '0');
  std::string text;
  size_t copied_length = 0;
  for (size_t index = 0; index < placeholder_count; ++index) {
    const size_t end = digits.size() - std::min(digits.size(), placeholder_count - 1 - index);
    text.append(section->literals[index]).append(digits, copied_length, end - copied_length);
    copied_length = end;
  }
  const size_t fraction_length = std::max(number.size(), section->min_fraction_length);
  if (fraction_length > 0)
    text.append(".").append(number).append(fraction_length - number.size(), '0');
  return text + section->literals.back();
}

}  // namespace penstock::xlsx

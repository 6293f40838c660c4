#include "formats/tabular/locale_parsing.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <utility>

#include "base/text.h"

namespace penstock::tabular {
namespace {

bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view ConsumeWhile(std::string_view& text, bool (*predicate)(char)) {
  const char* end = text.begin();
  while (end != text.end() && predicate(*end)) ++end;
  const std::string_view prefix(text.begin(), end);
  text = {end, text.end()};
  return prefix;
}

char ConsumeGroupMark(std::string_view& text, char decimal_mark) {
  if (text.size() < 4) return 0;
  if (ConsumePrefix(text, decimal_mark == '.' ? "," : ".")) return decimal_mark == '.' ? ',' : '.';
  if (ConsumePrefix(text, " ") || ConsumePrefix(text, "\u00A0") || ConsumePrefix(text, "\u202F"))
    return ' ';
  return ConsumePrefix(text, "'") || ConsumePrefix(text, "\u2019") ? '\'' : 0;
}

// Rejects the exponent of "12E3", which is more likely a seat or part number than 12000.
bool IsExponent(std::string_view text, bool after_mark) {
  const bool is_lowercase = ConsumePrefix(text, "e");
  if (!is_lowercase && !ConsumePrefix(text, "E")) return false;
  const bool has_sign = ConsumePrefix(text, "+") || ConsumePrefix(text, "-");
  return (after_mark || has_sign || is_lowercase) && !text.empty() && text.size() <= 3 &&
         std::ranges::all_of(text, IsDigit);
}

int ParseMonthName(std::string_view word) {
  constexpr auto kMonths = std::to_array<std::string_view>(
      {"january", "february", "march", "april", "may", "june", "july", "august", "september",
       "october", "november", "december"});
  for (size_t i = 0; i < kMonths.size() && word.size() >= 3; ++i) {
    if (EqualsIgnoringCase(kMonths[i].substr(0, word.size()), word)) return static_cast<int>(i) + 1;
  }
  return 0;
}

struct DateParts {
  std::array<std::string_view, 3> components;
  char separator = 0;
  std::string_view remaining_text;
};

std::optional<DateParts> SplitDate(std::string_view text) {
  DateParts parts;
  for (size_t i = 0; i < 3; ++i) {
    if (text.empty()) return std::nullopt;
    parts.components[i] = ConsumeWhile(text, IsDigit(text.front()) ? IsDigit : IsLetter);
    if (parts.components[i].empty()) return std::nullopt;
    if (i == 2) break;
    if (i == 1) ConsumePrefix(text, ",");
    if (text.empty() || !std::string_view("/.- ").contains(text.front())) return std::nullopt;
    if (i == 1 && text.front() != parts.separator) return std::nullopt;
    parts.separator = text.front();
    text.remove_prefix(1);
  }
  const bool has_month_name =
      ParseMonthName(parts.components[0]) != 0 || ParseMonthName(parts.components[1]) != 0;
  if (parts.separator == ' ' && !has_month_name) return std::nullopt;
  parts.remaining_text = text;
  return parts;
}

std::optional<int32_t> ConvertToEpochDays(const DateParts& parts, DateOrder order) {
  auto [day, month, year] = parts.components;
  if (day.size() == 4 && IsDigit(day.front())) {
    std::swap(day, year);
  } else if (ParseMonthName(day) != 0 || (order == DateOrder::kMonthFirst &&
                                          parts.separator != '.' && IsDigit(month.front()))) {
    std::swap(day, month);
  }
  if (year.size() != 4 || day.size() > 2 || (IsDigit(month.front()) && month.size() > 2)) {
    return std::nullopt;
  }
  const auto year_number = ParseNumber(year);
  if (!year_number) return std::nullopt;
  return ConvertCivilToDays({*year_number, ParseNumber<int>(month).value_or(ParseMonthName(month)),
                             ParseNumber<int>(day).value_or(0)});
}

// Rewrites `text` with a two-digit, 24-hour hour. The caller's parser rejects an invalid result.
std::string NormalizeTimeOfDay(std::string_view text) {
  auto hour = ParseNumber<int>(ConsumeWhile(text, IsDigit)).value_or(99);
  if (const std::string meridiem =
          ToLower(text.substr(text.size() - std::min<size_t>(2, text.size())));
      meridiem == "am" || meridiem == "pm") {
    hour = hour < 1 || hour > 12 ? 99 : hour % 12 + (meridiem == "pm" ? 12 : 0);
    text = TrimWhitespace(text.substr(0, text.size() - 2));
  }
  return (hour < 10 ? "0" : "") + std::to_string(hour) + std::string(text);
}

std::optional<ParsedDateTime> ParseWithFormat(const std::string& text, const std::string& format) {
  const auto has_specifier = [&](auto... specifiers) {
    return (format.contains(specifiers) || ...);
  };
  const size_t fraction_offset =
      std::min({format.find("%f"), format.find("%g"), format.find("%n")});
  std::tm parts{.tm_mday = 1};
  const char* end = strptime(text.c_str(), format.substr(0, fraction_offset).c_str(), &parts);
  std::string fraction;
  if (end != nullptr && fraction_offset != std::string::npos) {
    while (IsDigit(*end) && fraction.size() < 9) fraction += *end++;
    end = strptime(end, format.c_str() + fraction_offset + 2, &parts);
  }
  fraction.resize(9, '0');
  const auto days = ConvertCivilToDays({parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday});
  if (end != text.c_str() + text.size() || !days) return std::nullopt;
  const int64_t seconds = (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec - parts.tm_gmtoff;
  return ParsedDateTime{*days, seconds * 1'000'000'000 + *ParseNumber(fraction),
                        has_specifier("%H", "%-H", "%I", "%-I", "%T", "%R", "%X"),
                        has_specifier("%z")};
}

}  // namespace

std::optional<LocalizedNumber> ParseLocalizedNumber(std::string_view text, char decimal_mark,
                                                    std::string& scratch) {
  const std::string_view original_text = text;
  const bool has_minus = ConsumePrefix(text, "-");
  bool is_negative = has_minus;
  bool is_accounting = false;
  if (!has_minus && !text.empty() && (!IsDigit(text.front()) || !IsDigit(text.back()))) {
    is_accounting = text.ends_with(')') ? ConsumePrefix(text, "(") : text.ends_with('-');
    if (is_accounting) text.remove_suffix(1);
    is_negative = is_accounting || ConsumePrefix(text, "\u2212");
    if (!is_negative && IsCode(text)) return std::nullopt;
    if (!is_negative) ConsumePrefix(text, "+");
  }
  const bool has_plain_sign = text.size() + (has_minus ? 1 : 0) == original_text.size();

  LocalizedNumber number;
  const std::string_view first_group = ConsumeWhile(text, IsDigit);
  if (first_group.size() > 1 && first_group.front() == '0') return std::nullopt;
  while (const char mark = ConsumeGroupMark(text, decimal_mark)) {
    const bool is_valid_first_group =
        !first_group.empty() && first_group.size() <= 3 && first_group != "0";
    const char previous_mark = std::exchange(number.group_mark, mark);
    if (!is_valid_first_group || (previous_mark != 0 && previous_mark != mark) ||
        ConsumeWhile(text, IsDigit).size() != 3) {
      return std::nullopt;
    }
  }
  const std::string_view integer_part(first_group.begin(), text.begin());
  number.has_mark = ConsumePrefix(text, {&decimal_mark, 1});
  const std::string_view fraction = ConsumeWhile(text, IsDigit);
  number.has_exponent = !text.empty();
  // Without a fraction or groups, "(12)" and "12-" are as likely to be labels.
  if ((number.has_mark ? fraction : integer_part).empty() ||
      (number.has_exponent && !IsExponent(text, number.has_mark)) ||
      (is_accounting && !number.has_mark && number.group_mark == 0)) {
    return std::nullopt;
  }

  number.normalized = original_text;
  if (has_plain_sign && number.group_mark == 0 && (!number.has_mark || decimal_mark == '.')) {
    return number;
  }
  scratch = is_negative ? "-" : "";
  std::ranges::copy_if(integer_part, std::back_inserter(scratch), IsDigit);
  number.normalized = scratch.append(number.has_mark ? "." : "").append(fraction).append(text);
  return number;
}

bool IsCode(std::string_view text) {
  constexpr size_t kMinPhoneNumberLength = 7;
  const bool has_code_prefix = ConsumePrefix(text, "+") ? text.size() >= kMinPhoneNumberLength
                                                        : text.size() > 1 && text.front() == '0';
  return has_code_prefix && std::ranges::all_of(text, IsDigit);
}

std::string_view ExtractUnit(std::string_view text) {
  constexpr size_t kMaxUnitLength = 4;
  ConsumePrefix(text, "-");
  const size_t first = text.find_first_of("0123456789");
  if (first == std::string_view::npos || text.size() > 32) return {};
  const size_t end = text.find_last_of("0123456789") + 1;
  const std::string_view affix = first > 0 ? text.substr(0, first) : text.substr(end);
  const std::string_view digits = text.substr(first, end - first);
  std::string scratch;
  // Letters before a number, or right after it, make a label such as "Row 7" or "12B".
  const bool is_unit_symbol = affix.contains('$') || affix.contains('%') || affix.contains("€") ||
                              affix.contains("£") || affix.contains("¥");
  if ((first > 0 && end < text.size()) ||
      !(is_unit_symbol || (first == 0 && affix.starts_with(' '))) ||
      TrimWhitespace(affix).size() > kMaxUnitLength ||
      !(ParseLocalizedNumber(digits, '.', scratch) || ParseLocalizedNumber(digits, ',', scratch))) {
    return {};
  }
  return TrimWhitespace(affix);
}

bool IsNonFinite(std::string_view text) {
  ConsumePrefix(text, "-");
  return EqualsIgnoringCase(text, "nan") || EqualsIgnoringCase(text, "inf") ||
         EqualsIgnoringCase(text, "infinity");
}

std::optional<ParsedDateTime> ParseLocalizedDateTime(std::string_view text, DateOrder order) {
  // A year of five or more digits needs a sign, so that a part number is not parsed as a date.
  if (text.size() >= 8 && (text[4] == '-' || !IsDigit(text[0]))) {
    if (const auto iso_value = ParseDateTime(text)) return iso_value;
  }
  const auto parts = SplitDate(text);
  const auto days = parts ? ConvertToEpochDays(*parts, order) : std::nullopt;
  if (!days) return std::nullopt;
  std::string_view remaining_text = parts->remaining_text;
  if (remaining_text.empty()) return ParsedDateTime{*days};
  if (!ConsumePrefix(remaining_text, ", ") && !ConsumePrefix(remaining_text, " ") &&
      !ConsumePrefix(remaining_text, "T"))
    return std::nullopt;
  auto date_time = ParseDateTime("1970-01-01T" + NormalizeTimeOfDay(remaining_text));
  if (date_time) date_time->days = *days;
  return date_time;
}

std::optional<ParsedDateTime> ParseLocalizedDateTime(std::string_view text,
                                                     std::span<const std::string> formats) {
  for (const std::string& format : formats) {
    if (const auto date_time = ParseWithFormat(std::string(text), format)) return date_time;
  }
  return std::nullopt;
}

bool HasShortYear(std::string_view text) {
  auto parts = SplitDate(text);
  if (!parts || parts->components[2].size() != 2) return false;
  if (parts->separator == '.' && parts->components[1].size() != 2) return false;
  parts->components[2] = "2000";
  return ConvertToEpochDays(*parts, DateOrder::kDayFirst) ||
         ConvertToEpochDays(*parts, DateOrder::kMonthFirst);
}

std::optional<int64_t> ParseLocalizedTime(std::string_view text) {
  if (const auto iso_value = ParseTime(text)) return iso_value;
  // "3:45" is rejected, because it may be a duration or a score.
  if (text.size() < 6 || (text[1] != ':' && text[2] != ':')) return std::nullopt;
  return ParseTime(NormalizeTimeOfDay(text));
}

}  // namespace penstock::tabular

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "columnar/calendar.h"

// Parses numbers, dates and times in locale-specific formats. Every `text` must be trimmed.
namespace penstock::tabular {

struct LocalizedNumber {
  std::string_view normalized;  // In `DecimalLiteral` syntax. Points into `text` or `scratch`.
  bool has_mark = false;
  bool has_exponent = false;
  char group_mark = 0;  // ' ' also represents the no-break spaces.
};

// Parses "-1,234.5", "1 234,5", "(12.00)" or "1.5E+03". Returns nullopt for a leading zero, which
// indicates a code.
std::optional<LocalizedNumber> ParseLocalizedNumber(std::string_view text, char decimal_mark,
                                                    std::string& scratch);

// Returns whether `text` has digits that a numeric type would alter: "00731", "+4915112345678".
bool IsCode(std::string_view text);

// Returns the unit of "$1,200", "12%" or "4.5 kg", or an empty string for any other `text`.
std::string_view ExtractUnit(std::string_view text);

// Matches "NaN", "inf" and "Infinity" in any letter case, with an optional minus sign.
bool IsNonFinite(std::string_view text);

enum class DateOrder { kDayFirst, kMonthFirst };

// Parses ISO 8601, "2030/01/31", "31.01.2030", "31 Jan 2030", "Jan 31, 2030" or "01/02/2030", each
// with an optional time. `order` resolves the last form.
std::optional<ParsedDateTime> ParseLocalizedDateTime(std::string_view text, DateOrder order);

// Parses `text` with the first of the strptime `formats` that matches. "%f" is fractional seconds.
std::optional<ParsedDateTime> ParseLocalizedDateTime(std::string_view text,
                                                     std::span<const std::string> formats);

// Returns whether `text` is a date with a two-digit year, such as "1/2/30" or "02-Jan-30".
bool HasShortYear(std::string_view text);

// Parses "07:08", "7:08:09.5" or "7:08 PM", and returns microseconds since midnight.
std::optional<int64_t> ParseLocalizedTime(std::string_view text);

}  // namespace penstock::tabular

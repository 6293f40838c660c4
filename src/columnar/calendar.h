#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "columnar/type.h"

// Date and time conversion in the proleptic Gregorian calendar, where year 0 is 1 BC. It is
// independent of the system time zone and locale.
namespace penstock {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kSecondsPerDay = 86'400;
inline constexpr int64_t kMicrosPerDay = kSecondsPerDay * kMicrosPerSecond;
// These represent infinity; their negations represent -infinity.
inline constexpr int32_t kInfiniteDate = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTimestamp = std::numeric_limits<int64_t>::max();

struct CivilDate {
  int64_t year = 1970;
  int month = 1;
  int day = 1;
};

// Returns the days since 1970-01-01, or nullopt if `date` is invalid or outside the range of DATE.
std::optional<int32_t> ConvertCivilToDays(const CivilDate& date);
CivilDate ConvertDaysToCivil(int64_t days);

// A date parsed from text, with an optional time and UTC offset.
struct ParsedDateTime {
  int32_t days = 0;   // Days since 1970-01-01, or `kInfiniteDate` or its negation.
  int64_t nanos = 0;  // Since midnight UTC of `days`. May be negative or exceed one day.
  bool has_time = false;
  bool has_zone = false;

  // Return the time since the Unix epoch, or nullopt on precision loss or overflow.
  std::optional<int64_t> ToMicros() const;
  std::optional<int64_t> ToNanos() const;
};

// Accepts "2031-05-06", "2031-05-06T07:08:09.5Z", "0300-02-03 07:08+05:45 BC", "-0299-02-03" and
// "infinity".
std::optional<ParsedDateTime> ParseDateTime(std::string_view text);
// Parses "07:08" or "07:08:09.5", up to "24:00:00", to microseconds since midnight.
std::optional<int64_t> ParseTime(std::string_view text);
// Accepts "P1Y-2M3DT4.5S", "1 year -2 mons 3 days 00:00:04.5" and "-100:30:00".
std::optional<Interval> ParseInterval(std::string_view text);

// Infers the date or timestamp type that represents all the added values.
class DateTimeRange {
 public:
  void Add(const ParsedDateTime& date_time);
  // Returns nullopt if only some values have a UTC offset, or if no type has both enough precision
  // and enough range.
  std::optional<TypeId> InferType() const;

 private:
  bool has_time_ = false;
  bool has_zoned_ = false;
  bool has_zoneless_ = false;
  bool fits_micros_ = true;
  bool fits_nanos_ = true;
};

enum class TimeStyle {
  kIso,  // 2031-05-06T07:08:09.5Z, -0299-02-03, P1DT2H
  kSql,  // 2031-05-06 07:08:09.5+00, 0300-02-03 BC, 1 day 02:00:00
};

// Appends fractional seconds, such as ".25". Appends nothing if `nanos` is 0.
void AppendFraction(uint64_t nanos, std::string& out);
void AppendDate(int32_t days, TimeStyle style, std::string& out);
void AppendTime(int64_t micros, std::string& out);
// `type` is one of the three timestamp types, and determines the unit of `ticks`.
void AppendTimestamp(int64_t ticks, TypeId type, TimeStyle style, std::string& out);
void AppendInterval(const Interval& interval, TimeStyle style, std::string& out);

}  // namespace penstock

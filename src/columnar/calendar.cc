#include "columnar/calendar.h"

#include <array>
#include <charconv>

#include "base/text.h"

namespace penstock {
namespace {

constexpr int64_t kNanosPerSecond = 1'000'000'000;
constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;
constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
// The calendar repeats every 400 years. Counting years from March puts the leap day last.
constexpr int64_t kDaysPerEra = 146'097;
constexpr int64_t kDaysFromMarchOfYearZero = 719'468;

constexpr int64_t FloorDivide(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr uint64_t GetMagnitude(int64_t value) {
  return value < 0 ? 0 - static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

int GetDaysInMonth(int64_t year, int month) {
  if (month == 2) return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 29 : 28;
  return 30 + ((month + month / 8) & 1);
}

// Scans text from left to right. After any mismatch, `IsDone` always returns false.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : cursor_(text.begin()), end_(text.end()) {}

  bool HasMore() const { return ok_ && cursor_ != end_; }
  bool IsDone() const { return ok_ && cursor_ == end_; }
  char Peek() const { return cursor_ == end_ ? '\0' : *cursor_; }
  void Require(bool condition) { ok_ = ok_ && condition; }

  bool Consume(char c) {
    if (cursor_ == end_ || *cursor_ != c) return false;
    ++cursor_;
    return true;
  }
  bool Consume(std::string_view word) {
    if (!std::string_view(cursor_, end_).starts_with(word)) return false;
    cursor_ += word.size();
    return true;
  }
  int ReadSign() {
    if (Consume('-')) return -1;
    Consume('+');
    return 1;
  }
  int64_t ReadDigits(int min_digits, int max_digits) {
    int64_t value = 0;
    int count = 0;
    for (; count < max_digits && IsDigit(Peek()); ++count) value = value * 10 + (*cursor_++ - '0');
    Require(count >= min_digits);
    return value;
  }
  int64_t ReadBase60Field() {
    const int64_t value = ReadDigits(2, 2);
    Require(value < 60);
    return value;
  }
  std::string_view ReadWord() {
    const char* start = cursor_;
    while (IsLetter(Peek())) ++cursor_;
    return {start, cursor_};
  }

  // Reads optional fractional seconds, such as ".5".
  int64_t ReadFractionNanos() {
    if (!Consume('.')) return 0;
    const char* start = cursor_;
    int64_t nanos = ReadDigits(1, 9);
    for (auto count = cursor_ - start; count < 9; ++count) nanos *= 10;
    while (Consume('0')) {
    }
    return nanos;
  }
  // Reads the minutes and seconds that follow an hour, such as ":08:09.5".
  int64_t ReadNanosPastHour() {
    Require(Consume(':'));
    const int64_t minutes = ReadBase60Field();
    if (!Consume(':')) return minutes * 60 * kNanosPerSecond;
    const int64_t seconds = minutes * 60 + ReadBase60Field();
    return seconds * kNanosPerSecond + ReadFractionNanos();
  }
  int64_t ReadNanosOfDay() {
    const int64_t hours = ReadDigits(2, 2);
    const int64_t nanos = hours * 3600 * kNanosPerSecond + ReadNanosPastHour();
    Require(nanos <= kNanosPerDay);
    return nanos;
  }
  int64_t ConvertToExactMicros(int64_t nanos) {
    Require(nanos % 1000 == 0);
    return nanos / 1000;
  }
  // Returns the offset in seconds east of UTC.
  int64_t ReadUtcOffset() {
    Consume(' ');
    if (Consume('Z') || Consume("UTC")) return 0;
    Require(Peek() == '+' || Peek() == '-');
    const int sign = ReadSign();
    int64_t seconds = ReadDigits(2, 2) * 3600;
    if (Consume(':') || IsDigit(Peek())) seconds += ReadBase60Field() * 60;
    if (Consume(':')) seconds += ReadBase60Field();
    Require(seconds < kSecondsPerDay);
    return sign * seconds;
  }

 private:
  const char* cursor_;
  const char* end_;
  bool ok_ = true;
};

// A loop-free fast path for the most common format, "2031-02-03".
std::optional<CivilDate> ReadPlainDate(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  bool all_digits = true;
  const auto parse_two_digits = [&](size_t offset) {
    all_digits = all_digits && IsDigit(text[offset]) && IsDigit(text[offset + 1]);
    return (text[offset] - '0') * 10 + (text[offset + 1] - '0');
  };
  const CivilDate date = {parse_two_digits(0) * 100 + parse_two_digits(2), parse_two_digits(5),
                          parse_two_digits(8)};
  return all_digits ? std::optional(date) : std::nullopt;
}

struct WideInterval {
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
};

WideInterval ScanIsoInterval(Scanner& scanner) {
  WideInterval sum;
  bool is_time_part = false;
  do {
    is_time_part = scanner.Consume('T') || is_time_part;
    const int sign = scanner.ReadSign();
    const Int128 count = Int128{sign} * scanner.ReadDigits(1, 18);
    const int64_t fraction = sign * scanner.ConvertToExactMicros(scanner.ReadFractionNanos());
    if (is_time_part && scanner.Consume('S')) {
      sum.micros += count * kMicrosPerSecond + fraction;
      continue;
    }
    scanner.Require(fraction == 0);
    if (is_time_part) {
      const bool is_hours = scanner.Consume('H');
      scanner.Require(is_hours || scanner.Consume('M'));
      sum.micros += count * (is_hours ? kMicrosPerHour : kMicrosPerMinute);
    } else if (const bool is_years = scanner.Consume('Y'); is_years || scanner.Consume('M')) {
      sum.months += count * (is_years ? 12 : 1);
    } else {
      const bool is_weeks = scanner.Consume('W');
      scanner.Require(is_weeks || scanner.Consume('D'));
      sum.days += count * (is_weeks ? 7 : 1);
    }
  } while (scanner.HasMore());
  return sum;
}

WideInterval ScanSqlInterval(Scanner& scanner) {
  WideInterval sum;
  do {
    const int sign = scanner.ReadSign();
    const Int128 count = scanner.ReadDigits(1, 18);
    if (!scanner.Consume(' ')) {
      sum.micros = sign * (count * kMicrosPerHour +
                           scanner.ConvertToExactMicros(scanner.ReadNanosPastHour()));
      break;
    }
    std::string_view unit = scanner.ReadWord();
    if (unit.ends_with('s')) unit.remove_suffix(1);
    if (unit == "day") {
      sum.days += sign * count;
    } else {
      scanner.Require(unit == "year" || unit == "mon" || unit == "month");
      sum.months += sign * count * (unit == "year" ? 12 : 1);
    }
  } while (scanner.Consume(' '));
  return sum;
}

void AppendPadded(uint64_t value, size_t width, std::string& out) {
  std::array<char, 20> digits;
  const size_t count = std::to_chars(digits.begin(), digits.end(), value).ptr - digits.begin();
  if (count < width) out.append(width - count, '0');
  out.append(digits.data(), count);
}

void AppendTwoDigits(char separator, uint64_t value, std::string& out) {
  out += separator;
  out += static_cast<char>('0' + value / 10);
  out += static_cast<char>('0' + value % 10);
}

void AppendHoursMinutesSeconds(uint64_t seconds, uint64_t nanos, std::string& out) {
  AppendPadded(seconds / 3600, 2, out);
  AppendTwoDigits(':', seconds / 60 % 60, out);
  AppendTwoDigits(':', seconds % 60, out);
  AppendFraction(nanos, out);
}

// Returns the era's suffix, which follows the time if there is one.
std::string_view AppendCivilDate(int64_t days, TimeStyle style, std::string& out) {
  const CivilDate date = ConvertDaysToCivil(days);
  const bool is_bc = style == TimeStyle::kSql && date.year < 1;
  if (style == TimeStyle::kIso && date.year < 0) out += '-';
  if (style == TimeStyle::kIso && date.year > 9999) out += '+';
  AppendPadded(GetMagnitude(is_bc ? date.year - 1 : date.year), 4, out);
  AppendTwoDigits('-', date.month, out);
  AppendTwoDigits('-', date.day, out);
  return is_bc ? " BC" : "";
}

void AppendIsoInterval(const Interval& interval, std::string& out) {
  const auto append_component = [&](int64_t count, char unit) {
    if (count != 0) out.append(std::to_string(count)).push_back(unit);
  };
  out += 'P';
  append_component(interval.months / 12, 'Y');
  append_component(interval.months % 12, 'M');
  append_component(interval.days, 'D');
  if (interval.micros == 0 && out.back() != 'P') return;
  out += 'T';
  append_component(interval.micros / kMicrosPerHour, 'H');
  append_component(interval.micros / kMicrosPerMinute % 60, 'M');
  const int64_t remaining_micros = interval.micros % kMicrosPerMinute;
  if (remaining_micros == 0 && out.back() != 'T') return;
  if (remaining_micros < 0) out += '-';
  AppendPadded(GetMagnitude(remaining_micros) / kMicrosPerSecond, 1, out);
  AppendFraction(GetMagnitude(remaining_micros) % kMicrosPerSecond * 1000, out);
  out += 'S';
}

void AppendSqlInterval(const Interval& interval, std::string& out) {
  const size_t start = out.size();
  const auto append_component = [&](int64_t count, std::string_view unit) {
    if (count == 0) return;
    out.append(std::to_string(count)).append(unit).append(GetMagnitude(count) == 1 ? " " : "s ");
  };
  append_component(interval.months / 12, " year");
  append_component(interval.months % 12, " month");
  append_component(interval.days, " day");
  if (interval.micros == 0 && out.size() > start) return out.pop_back();
  if (interval.micros < 0) out += '-';
  const uint64_t micros = GetMagnitude(interval.micros);
  AppendHoursMinutesSeconds(micros / kMicrosPerSecond, micros % kMicrosPerSecond * 1000, out);
}

// The minimum DuckDB timestamp is the first midnight that an int64 tick count can represent.
std::optional<int64_t> ConvertToTicks(const ParsedDateTime& date_time, int64_t nanos_per_tick) {
  if (date_time.days == kInfiniteDate) return kInfiniteTimestamp;
  if (date_time.days == -kInfiniteDate) return -kInfiniteTimestamp;
  if (date_time.nanos % nanos_per_tick != 0) return std::nullopt;
  const int64_t ticks_per_day = kNanosPerDay / nanos_per_tick;
  const Int128 ticks = Int128{date_time.days} * ticks_per_day + date_time.nanos / nanos_per_tick;
  const int64_t min_ticks = -kInfiniteTimestamp / ticks_per_day * ticks_per_day;
  if (ticks >= kInfiniteTimestamp || ticks < min_ticks) return std::nullopt;
  return static_cast<int64_t>(ticks);
}

}  // namespace

std::optional<int32_t> ConvertCivilToDays(const CivilDate& date) {
  if (GetMagnitude(date.year) > 6'000'000 || date.month < 1 || date.month > 12 || date.day < 1 ||
      (date.day > 28 && date.day > GetDaysInMonth(date.year, date.month))) {
    return std::nullopt;
  }
  // Adding complete eras makes the year positive, so each division compiles to a multiplication.
  constexpr int64_t kErasAdded = 15'001;
  const auto month = static_cast<uint32_t>(date.month);
  const uint32_t before_march = (14 - month) / 12;
  const uint32_t year = static_cast<uint32_t>(date.year + kErasAdded * 400) - before_march;
  const uint32_t days_before_month = (153 * (month + 12 * before_march - 3) + 2) / 5;
  const int64_t days = int64_t{year} * 365 + year / 4 - year / 100 + year / 400 +
                       days_before_month + date.day - 1 - kErasAdded * kDaysPerEra -
                       kDaysFromMarchOfYearZero;
  if (GetMagnitude(days) >= kInfiniteDate) return std::nullopt;
  return static_cast<int32_t>(days);
}

CivilDate ConvertDaysToCivil(int64_t days) {
  days += kDaysFromMarchOfYearZero;
  const int64_t era = FloorDivide(days, kDaysPerEra);
  const int64_t day_of_era = days - era * kDaysPerEra;
  const int64_t year_of_era =
      (day_of_era - day_of_era / 1460 + day_of_era / 36'524 - day_of_era / 146'096) / 365;
  const int64_t day_of_year =
      day_of_era - (365 * year_of_era + year_of_era / 4 - year_of_era / 100);
  const int64_t months_past_march = (5 * day_of_year + 2) / 153;
  const int month = static_cast<int>((months_past_march + 2) % 12 + 1);
  return {era * 400 + year_of_era + (month <= 2 ? 1 : 0), month,
          static_cast<int>(day_of_year - (153 * months_past_march + 2) / 5 + 1)};
}

std::optional<int64_t> ParsedDateTime::ToMicros() const { return ConvertToTicks(*this, 1000); }
std::optional<int64_t> ParsedDateTime::ToNanos() const { return ConvertToTicks(*this, 1); }

void DateTimeRange::Add(const ParsedDateTime& date_time) {
  if (GetMagnitude(date_time.days) == kInfiniteDate) return;
  constexpr uint64_t kMaxDaysInNanosRange = 106'000;
  has_time_ |= date_time.has_time;
  (date_time.has_zone ? has_zoned_ : has_zoneless_) = true;
  if (GetMagnitude(date_time.days) < kMaxDaysInNanosRange && date_time.nanos % 1000 == 0) return;
  fits_micros_ = fits_micros_ && date_time.ToMicros();
  fits_nanos_ = fits_nanos_ && date_time.ToNanos();
}

std::optional<TypeId> DateTimeRange::InferType() const {
  if (!has_time_) return TypeId::kDate;
  if (has_zoned_ && has_zoneless_) return std::nullopt;
  if (fits_micros_) return has_zoned_ ? TypeId::kTimestampTz : TypeId::kTimestamp;
  if (fits_nanos_ && !has_zoned_) return TypeId::kTimestampNs;
  return std::nullopt;
}

std::optional<ParsedDateTime> ParseDateTime(std::string_view text) {
  if (const auto date = ReadPlainDate(text)) {
    return ConvertCivilToDays(*date).transform([](int32_t days) { return ParsedDateTime{days}; });
  }
  if (text.ends_with('y')) {
    if (text == "infinity") return ParsedDateTime{kInfiniteDate};
    if (text == "-infinity") return ParsedDateTime{-kInfiniteDate};
  }
  const bool is_bc = text.ends_with(" BC");
  if (is_bc) text.remove_suffix(3);
  Scanner scanner(text);
  CivilDate date;
  date.year = scanner.ReadSign();
  date.year *= scanner.ReadDigits(4, 7);
  scanner.Require(scanner.Consume('-') && (!is_bc || date.year > 0));
  date.month = static_cast<int>(scanner.ReadDigits(2, 2));
  scanner.Require(scanner.Consume('-'));
  date.day = static_cast<int>(scanner.ReadDigits(2, 2));
  if (is_bc) date.year = 1 - date.year;

  ParsedDateTime date_time;
  date_time.has_time = scanner.Consume(' ') || scanner.Consume('T');
  if (date_time.has_time) date_time.nanos = scanner.ReadNanosOfDay();
  date_time.has_zone = date_time.has_time && scanner.HasMore();
  if (date_time.has_zone) date_time.nanos -= scanner.ReadUtcOffset() * kNanosPerSecond;
  const auto days = ConvertCivilToDays(date);
  if (!scanner.IsDone() || !days) return std::nullopt;
  date_time.days = *days;
  return date_time;
}

std::optional<int64_t> ParseTime(std::string_view text) {
  Scanner scanner(text);
  const int64_t micros = scanner.ConvertToExactMicros(scanner.ReadNanosOfDay());
  return scanner.IsDone() ? std::optional(micros) : std::nullopt;
}

std::optional<Interval> ParseInterval(std::string_view text) {
  Scanner scanner(text);
  const int sign = scanner.Consume("-P") ? -1 : 1;
  const WideInterval sum =
      sign < 0 || scanner.Consume('P') ? ScanIsoInterval(scanner) : ScanSqlInterval(scanner);
  const Interval interval{static_cast<int32_t>(sign * sum.months),
                          static_cast<int32_t>(sign * sum.days),
                          static_cast<int64_t>(sign * sum.micros)};
  const bool fits = interval.months == sign * sum.months && interval.days == sign * sum.days &&
                    interval.micros == sign * sum.micros;
  return scanner.IsDone() && fits ? std::optional(interval) : std::nullopt;
}

void AppendFraction(uint64_t nanos, std::string& out) {
  if (nanos == 0) return;
  out += '.';
  AppendPadded(nanos, 9, out);
  while (out.back() == '0') out.pop_back();
}

void AppendDate(int32_t days, TimeStyle style, std::string& out) {
  if (GetMagnitude(days) == kInfiniteDate) {
    out += days < 0 ? "-infinity" : "infinity";
  } else {
    out += AppendCivilDate(days, style, out);
  }
}

void AppendTime(int64_t micros, std::string& out) {
  AppendHoursMinutesSeconds(micros / kMicrosPerSecond, micros % kMicrosPerSecond * 1000, out);
}

void AppendTimestamp(int64_t ticks, TypeId type, TimeStyle style, std::string& out) {
  if (GetMagnitude(ticks) == kInfiniteTimestamp) {
    return AppendDate(ticks < 0 ? -kInfiniteDate : kInfiniteDate, style, out);
  }
  const int64_t nanos_per_tick = type == TypeId::kTimestampNs ? 1 : 1000;
  const int64_t ticks_per_day = kNanosPerDay / nanos_per_tick;
  const int64_t nanos = (ticks % ticks_per_day + ticks_per_day) % ticks_per_day * nanos_per_tick;
  const std::string_view era = AppendCivilDate(FloorDivide(ticks, ticks_per_day), style, out);
  out += style == TimeStyle::kIso ? 'T' : ' ';
  AppendHoursMinutesSeconds(nanos / kNanosPerSecond, nanos % kNanosPerSecond, out);
  if (type == TypeId::kTimestampTz) out += style == TimeStyle::kIso ? "Z" : "+00";
  out += era;
}

void AppendInterval(const Interval& interval, TimeStyle style, std::string& out) {
  style == TimeStyle::kIso ? AppendIsoInterval(interval, out) : AppendSqlInterval(interval, out);
}

}  // namespace penstock

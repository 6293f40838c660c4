#include "connectors/snowflake/types.h"

#include <map>
#include <utility>

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/number.h"

namespace penstock::connectors::snowflake {
namespace {

using http_client::WireType;

struct EpochTime {
  int64_t seconds;  // Rounded down, so that `nanos` is never negative.
  int64_t nanos;
};

// `wire_text` is one signed decimal, such as "-0.8765433", so the sign also applies to the
// fraction.
std::optional<EpochTime> ParseSeconds(std::string_view wire_text) {
  const std::optional<DecimalLiteral> number = DecimalLiteral::Parse(wire_text);
  // Twelve digits of seconds extend past the year 30000. A longer value must be in another unit.
  const std::optional<Int128> nanos = number ? number->ToUnscaled(21, 9) : std::nullopt;
  if (!nanos) return std::nullopt;
  const Int128 fraction = (*nanos % kNanosPerSecond + kNanosPerSecond) % kNanosPerSecond;
  return EpochTime{static_cast<int64_t>((*nanos - fraction) / kNanosPerSecond),
                   static_cast<int64_t>(fraction)};
}

bool DecodeDate(std::string_view wire_text, std::string& out) {
  const std::optional<int32_t> days = ParseNumber<int32_t>(wire_text);
  if (!days || *days <= -kInfiniteDate || *days == kInfiniteDate) return false;
  AppendDate(*days, TimeStyle::kIso, out);
  return true;
}

bool DecodeTime(std::string_view wire_text, std::string& out) {
  const std::optional<EpochTime> time = ParseSeconds(wire_text);
  if (!time || time->seconds < 0 || time->seconds >= kSecondsPerDay) return false;
  AppendTime(time->seconds * kMicrosPerSecond, out);
  AppendFraction(time->nanos, out);
  return true;
}

bool DecodeTimestamp(std::string_view wire_text, std::string& out) {
  const std::optional<EpochTime> time = ParseSeconds(wire_text);
  if (!time) return false;
  const size_t begin = out.size();
  AppendTimestamp(time->seconds * kMicrosPerSecond, TypeId::kTimestamp, TimeStyle::kIso, out);
  out[out.find('T', begin)] = ' ';
  AppendFraction(time->nanos, out);
  return true;
}

// The seconds identify the instant, so the UTC offset that may follow them is ignored.
bool DecodeInstant(std::string_view wire_text, std::string& out) {
  if (!DecodeTimestamp(wire_text.substr(0, wire_text.find(' ')), out)) return false;
  out += "+00";
  return true;
}

bool DecodeHexValue(std::string_view wire_text, std::string& out) {
  const std::optional<std::string> bytes = DecodeHex(wire_text);
  if (bytes) out += *bytes;
  return bytes.has_value();
}

// `wire_text` is a number of months.
bool FormatYearMonthInterval(std::string_view wire_text, std::string& out) {
  const std::optional<int64_t> months = ParseNumber(wire_text);
  if (!months) return false;
  // Nine digits of years overflow an Interval, so the two parts are printed separately.
  const int64_t years = *months / 12;
  if (years != 0) out += Format("{} year{}", years, std::abs(years) == 1 ? "" : "s");
  if (years != 0 && *months % 12 == 0) return true;
  if (years != 0) out += ' ';
  AppendInterval({.months = static_cast<int32_t>(*months % 12)}, TimeStyle::kSql, out);
  return true;
}

// `wire_text` is a number of nanoseconds.
bool FormatDayTimeInterval(std::string_view wire_text, std::string& out) {
  const std::optional<Int128> nanos = ParseNumber<Int128>(wire_text);
  constexpr int64_t kNanosPerDay = kSecondsPerDay * kNanosPerSecond;
  if (!nanos || !std::in_range<int32_t>(*nanos / kNanosPerDay)) return false;
  const auto days = static_cast<int32_t>(*nanos / kNanosPerDay);
  const int64_t time = std::abs(static_cast<int64_t>(*nanos % kNanosPerDay));
  if (days != 0) {
    AppendInterval({.days = days}, TimeStyle::kSql, out);
    if (time == 0) return true;
    out += ' ';
  }
  if (*nanos < 0) out += '-';
  AppendTime(time / kNanosPerSecond * kMicrosPerSecond, out);
  AppendFraction(time % kNanosPerSecond, out);
  return true;
}

WireType GetFixedWireType(int64_t precision, int64_t scale) {
  if (scale == 0) {
    // Every integer type is declared NUMBER(38,0), though few values need more than 64 bits.
    return {.type = {TypeId::kInt64}, .wider_type = MakeDecimalType(kMaxDecimalDigits, 0)};
  }
  const bool is_valid = scale > 0 && scale <= precision && precision <= kMaxDecimalDigits;
  return WireType::MakeScalar(is_valid ? MakeDecimalType(precision, scale)
                                       : Type{TypeId::kNumeric});
}

// `fields` describes the element type.
WireType GetVectorWireType(const Json& fields) {
  if (!fields.is_array() || fields.size() != 1) return WireType::MakeScalar(TypeId::kJson);
  const bool is_real = ParseLogicalType(GetString(fields.front(), "type")) == LogicalType::kReal;
  return WireType::MakeList(WireType::MakeScalar(is_real ? TypeId::kFloat : TypeId::kInt32));
}

}  // namespace

LogicalType ParseLogicalType(std::string_view name) {
  using enum LogicalType;
  static const std::map<std::string, LogicalType, std::less<>> kTypes = {
      {"fixed", kFixed},
      {"real", kReal},
      {"decfloat", kDecfloat},
      {"boolean", kBoolean},
      {"binary", kBinary},
      {"date", kDate},
      {"time", kTime},
      {"timestamp_ntz", kTimestamp},
      {"timestamp_ltz", kInstant},
      {"timestamp_tz", kInstant},
      {"interval_year_month", kYearMonthInterval},
      {"interval_day_time", kDayTimeInterval},
      {"variant", kJson},
      {"object", kJson},
      {"array", kJson},
      {"map", kJson},
      {"vector", kVector}};
  const auto found = kTypes.find(ToLower(name));
  return found == kTypes.end() ? kText : found->second;
}

WireType GetWireType(LogicalType type, const Json& column) {
  using enum LogicalType;
  switch (type) {
    case kFixed:
      return GetFixedWireType(GetInteger(column, "precision"), GetInteger(column, "scale"));
    case kReal:
      return WireType::MakeScalar(TypeId::kDouble);
    case kDecfloat:
      return WireType::MakeScalar(TypeId::kNumeric);
    case kBoolean:
      return WireType::MakeScalar(TypeId::kBoolean);
    case kBinary:
      return WireType::MakeScalar(TypeId::kBlob, DecodeHexValue);
    case kDate:
      return WireType::MakeScalar(TypeId::kDate, DecodeDate);
    case kTime:
      return WireType::MakeScalar(TypeId::kTime, DecodeTime);
    case kTimestamp:
      // The default precision is nanoseconds, but that type cannot hold the common date 9999-12-31.
      return {{TypeId::kTimestamp}, DecodeTimestamp, Type{TypeId::kTimestampNs}};
    case kInstant:
      return WireType::MakeScalar(TypeId::kTimestampTz, DecodeInstant);
    case kYearMonthInterval:
      return WireType::MakeScalar(TypeId::kInterval, FormatYearMonthInterval);
    case kDayTimeInterval:
      return WireType::MakeScalar(TypeId::kInterval, FormatDayTimeInterval);
    case kJson:
      return WireType::MakeScalar(TypeId::kJson);
    case kVector:
      return GetVectorWireType(GetMember(column, "fields"));
    case kText:
      break;
  }
  return WireType::MakeScalar(TypeId::kText);
}

}  // namespace penstock::connectors::snowflake

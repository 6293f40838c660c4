#include "connectors/mysql/rows.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/format.h"
#include "base/text.h"
#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/number.h"
#include "sql/padding.h"

namespace penstock::connectors::mysql {
namespace {

static_assert(std::endian::native == std::endian::little, "Values are copied from the wire");

constexpr unsigned kBinaryCharset = 63;
constexpr int kVectorType = 242;  // MySQL 9's VECTOR, which the client headers do not define.

template <class T>
T LoadValue(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class T>
bool DecodeFixed(std::string_view bytes, Field& field) {
  field.column.Append(LoadValue<T>(bytes.begin()));
  return true;
}

bool DecodeFromText(std::string_view bytes, Field& field) {
  AppendParsedOrWiden(field, bytes);
  return true;
}

bool DecodeText(std::string_view bytes, Field& field) {
  if (!IsUtf8(bytes)) [[unlikely]] {
    WidenField(field, {TypeId::kBlob});
  }
  field.column.AppendBytes(bytes);
  return true;
}

bool DecodePaddedText(std::string_view bytes, Field& field) {
  return DecodeText(sql::TrimCharPadding(bytes), field);
}

// The server sends a decimal with exactly `scale` fractional digits, so the digits of a short value
// are its unscaled integer.
bool DecodeDecimal(std::string_view bytes, Field& field) {
  const Type& type = field.column.type();
  const bool is_negative = bytes.starts_with('-');
  const std::string_view digits = bytes.substr(is_negative);
  const size_t point_index = type.scale == 0 ? digits.size() : digits.size() - type.scale - 1;
  if (type.id != TypeId::kDecimal || digits.size() > 18 || point_index == 0 ||
      point_index > digits.size() || point_index + type.scale > type.precision ||
      (type.scale > 0 && digits[point_index] != '.')) {
    return DecodeFromText(bytes, field);
  }
  int64_t unscaled = 0;
  for (size_t index = 0; index < digits.size(); ++index) {
    if (index == point_index) continue;
    if (!IsDigit(digits[index])) return DecodeFromText(bytes, field);
    unscaled = unscaled * 10 + (digits[index] - '0');
  }
  field.column.AppendDecimal(is_negative ? -unscaled : unscaled);
  return true;
}

bool DecodeBits(std::string_view bytes, Field& field) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<uint8_t>(byte);
  field.column.Append(value);
  return bytes.size() <= sizeof value;
}

// The server sends some BIT expressions, such as COALESCE, as decimal digits, with no metadata that
// distinguishes them from raw bytes.
Result<> DecodeComputedBits(std::string_view bytes, size_t bits, Field& field) {
  const size_t leading_bits = (bits - 1) % 8 + 1;
  const bool may_be_bytes =
      bytes.size() == (bits + 7) / 8 && static_cast<uint8_t>(bytes.front()) >> leading_bits == 0;
  const auto decimal_value = ParseNumber<uint64_t>(bytes);
  if (may_be_bytes != decimal_value.has_value()) {
    if (decimal_value) field.column.Append(*decimal_value);
    if (decimal_value || DecodeBits(bytes, field)) return {};
  }
  return MakeError(
      code::kQueryFailed,
      Format("The server sent the BIT expression \"{}\" in an ambiguous form.", field.name),
      {"Add + 0 to the expression, which makes it an integer."});
}

bool DecodeVector(std::string_view bytes, Field& field) {
  for (; bytes.size() >= sizeof(float); bytes.remove_prefix(sizeof(float))) {
    field.column.child().Append(LoadValue<float>(bytes.begin()));
  }
  field.column.FinishNestedValue();
  return bytes.empty();
}

// `bytes` is the time part of a value: hour, minute, second and four bytes of microseconds.
int64_t LoadTimeOfDayMicros(const char* bytes) {
  const auto get_byte = [&](size_t index) -> int64_t { return static_cast<uint8_t>(bytes[index]); };
  return ((get_byte(0) * 60 + get_byte(1)) * 60 + get_byte(2)) * kMicrosPerSecond +
         LoadValue<uint32_t>(bytes + 3);
}

bool DecodeTime(std::string_view bytes, Field& field) {
  char buffer[12] = {};  // The server omits trailing fields that are zero.
  if (bytes.copy(buffer, sizeof buffer) < bytes.size() ||
      LoadValue<uint32_t>(buffer + 1) > 1'000'000)
    return false;
  const int64_t micros =
      LoadValue<uint32_t>(buffer + 1) * kMicrosPerDay + LoadTimeOfDayMicros(buffer + 5);
  field.column.Append(Interval{.micros = buffer[0] != 0 ? -micros : micros});
  return true;
}

// `digits` is the number of fractional digits, or -1 for a date without a time.
void AppendDateTimeText(const CivilDate& date, int64_t micros, int digits, std::string& out) {
  out += Format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
  if (digits < 0) return;
  const int64_t seconds = micros / kMicrosPerSecond;
  out += Format(" {:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (digits > 0) out += Format(".{:06}", micros % kMicrosPerSecond).substr(0, digits + 1);
}

template <int Digits>
void PrintDateTime(const Column& column, size_t row, std::string& out) {
  const int64_t micros =
      Digits < 0 ? column.Get<int32_t>(row) * kMicrosPerDay : column.Get<int64_t>(row);
  const int64_t days = micros / kMicrosPerDay - (micros % kMicrosPerDay < 0);
  AppendDateTimeText(ConvertDaysToCivil(days), micros - days * kMicrosPerDay, Digits, out);
}

CivilDate LoadDate(const char* bytes) {
  return {LoadValue<uint16_t>(bytes), LoadValue<uint8_t>(bytes + 2), LoadValue<uint8_t>(bytes + 3)};
}

// Returns nullopt for MySQL's year 0, which would otherwise be interpreted as 1 BC.
std::optional<int32_t> GetEpochDays(const CivilDate& date) {
  return date.year > 0 ? ConvertCivilToDays(date) : std::nullopt;
}

template <int Digits>
bool DecodeDateTime(std::string_view bytes, Field& field) {
  char buffer[11] = {};
  if (bytes.copy(buffer, sizeof buffer) < bytes.size()) return false;
  const CivilDate date = LoadDate(buffer);
  const auto days = GetEpochDays(date);
  if (!days || field.column.type().id == TypeId::kText) [[unlikely]] {
    std::string text;
    AppendDateTimeText(date, LoadTimeOfDayMicros(buffer + 4), Digits, text);
    return WidenField(field, {TypeId::kText}) && DecodeText(text, field);
  }
  if constexpr (Digits < 0) {
    field.column.Append(*days);
  } else {
    field.column.Append(*days * kMicrosPerDay + LoadTimeOfDayMicros(buffer + 4));
  }
  return true;
}

// Returns the local time of `instant_micros`, in microseconds, if it is in one of `zone`'s repeated
// intervals.
std::optional<int64_t> FindRepeatedLocalTime(const TimeZone& zone, int64_t instant_micros) {
  if (!zone.repeated_intervals) return std::nullopt;
  const int64_t seconds = instant_micros / kMicrosPerSecond;
  const auto interval =
      std::ranges::upper_bound(*zone.repeated_intervals, seconds, {}, &RepeatedInterval::end);
  if (interval == zone.repeated_intervals->end() || seconds < interval->begin) return std::nullopt;
  const int64_t decrease = (interval->end - interval->begin) / 2;
  const int64_t offset =
      interval->first_offset - (seconds < interval->begin + decrease ? 0 : decrease);
  return instant_micros + offset * kMicrosPerSecond;
}

std::string FormatMicros(TypeId type, int64_t micros) {
  Column column({type});
  column.Append(micros);
  std::string text;
  AppendPlainText(column, 0, text);
  return text;
}

struct DecodePlan {
  Type type;
  bool (*decode)(std::string_view, Field&) = DecodeFromText;
  size_t width = 0;
  ValueFormatter print = nullptr;
};

template <class T>
DecodePlan MakeFixedWidthPlan(TypeId id) {
  return {{id}, DecodeFixed<T>, sizeof(T)};
}

template <int Digits = 6>
DecodePlan MakeDateTimePlan(TypeId id, int digits) {
  if constexpr (Digits >= 0) {
    if (digits < Digits) return MakeDateTimePlan<Digits - 1>(id, digits);
  }
  return {{id}, DecodeDateTime<Digits>, 0, PrintDateTime<Digits>};
}

DecodePlan MakeDecimalPlan(const MYSQL_FIELD& field) {
  // `field.length` includes the decimal point and the sign.
  const uint64_t punctuation_length = (field.decimals > 0) + ((field.flags & UNSIGNED_FLAG) == 0);
  const uint64_t precision = field.length - punctuation_length;
  if (precision == 0 || precision > kMaxDecimalDigits || field.decimals > precision) {
    return {{TypeId::kNumeric}};
  }
  return {MakeDecimalType(static_cast<int>(precision), static_cast<int>(field.decimals)),
          DecodeDecimal};
}

// MariaDB sends JSON and UUID as strings, and reports the actual type in extended metadata.
std::string_view GetFieldAttribute(const MYSQL_FIELD& field, mariadb_field_attr_t attribute) {
  MARIADB_CONST_STRING value{};
  mariadb_field_attr(&value, &field, attribute);
  return {value.str, value.length};
}

DecodePlan MakeDecodePlan(const MYSQL_FIELD& field, const DecodeOptions& options) {
  using enum TypeId;
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  switch (static_cast<int>(field.type)) {
    case MYSQL_TYPE_NULL:
      return {{kNull}};
    case MYSQL_TYPE_TINY:
      return MakeFixedWidthPlan<uint8_t>(is_unsigned ? kUInt8 : kInt8);
    case MYSQL_TYPE_YEAR:
      return MakeFixedWidthPlan<uint16_t>(kInt16);
    case MYSQL_TYPE_SHORT:
      return MakeFixedWidthPlan<uint16_t>(is_unsigned ? kUInt16 : kInt16);
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
      return MakeFixedWidthPlan<uint32_t>(is_unsigned ? kUInt32 : kInt32);
    case MYSQL_TYPE_LONGLONG:
      return MakeFixedWidthPlan<uint64_t>(is_unsigned ? kUInt64 : kInt64);
    case MYSQL_TYPE_FLOAT:
      return MakeFixedWidthPlan<float>(kFloat);
    case MYSQL_TYPE_DOUBLE:
      return MakeFixedWidthPlan<double>(kDouble);
    case MYSQL_TYPE_DECIMAL:
    case MYSQL_TYPE_NEWDECIMAL:
      return MakeDecimalPlan(field);
    case MYSQL_TYPE_DATE:
    case MYSQL_TYPE_NEWDATE:
      return MakeDateTimePlan(kDate, -1);
    case MYSQL_TYPE_DATETIME:
      return MakeDateTimePlan(kTimestamp, static_cast<int>(field.decimals));
    case MYSQL_TYPE_TIMESTAMP: {
      const DecodePlan local = MakeDateTimePlan(kTimestamp, static_cast<int>(field.decimals));
      return options.utc_offset ? DecodePlan{{kTimestampTz}, local.decode} : local;
    }
    case MYSQL_TYPE_TIME:
      return {{kInterval}, DecodeTime};
    case MYSQL_TYPE_BIT:
      return {{kUInt64}, DecodeBits};
    case MYSQL_TYPE_JSON:
      return {{kJson}};
    case kVectorType:
      return {MakeListType({kFloat}), DecodeVector};
    default:
      if (field.charsetnr == kBinaryCharset) {
        // A cursor describes the literal NULL as a binary string of length 0.
        const bool is_null =
            field.length == 0 && field.org_table_length == 0 && (field.flags & NOT_NULL_FLAG) == 0;
        return {{is_null ? kNull : kBlob}};
      }
      if (GetFieldAttribute(field, MARIADB_FIELD_ATTR_FORMAT_NAME) == "json") return {{kJson}};
      if (GetFieldAttribute(field, MARIADB_FIELD_ATTR_DATA_TYPE_NAME) == "uuid") return {{kUuid}};
      if (options.trim_char_padding && field.type == MYSQL_TYPE_STRING) {
        return {{kText}, DecodePaddedText};
      }
      return {{kText}, DecodeText};
  }
}

// Reads a length-encoded integer: one byte below 251, or a marker followed by 2, 3 or 8 bytes.
bool ConsumeLength(std::string_view& rest, uint64_t& length) {
  if (rest.empty()) return false;
  length = static_cast<uint8_t>(rest.front());
  rest.remove_prefix(1);
  if (length < 251) [[likely]] {
    return true;
  }
  const size_t width = std::array<size_t, 5>{0, 2, 3, 8, 0}[length - 251];
  if (width == 0 || width > rest.size()) return false;
  length = 0;
  std::memcpy(&length, rest.data(), width);
  rest.remove_prefix(width);
  return true;
}

}  // namespace

RowDecoder::RowDecoder(std::span<const MYSQL_FIELD> fields, const DecodeOptions& options)
    : utc_offset_micros_(options.utc_offset.value_or(0) * kMicrosPerSecond) {
  for (const MYSQL_FIELD& field : fields) {
    const DecodePlan plan = MakeDecodePlan(field, options);
    batch_.fields.push_back({field.name, Column(plan.type), plan.print});
    const bool is_computed = field.org_name_length == 0 || (field.flags & BINARY_FLAG) != 0;
    layouts_.push_back({plan.width, plan.decode, plan.type.id,
                        field.type == MYSQL_TYPE_BIT && is_computed ? field.length : 0});
  }
  for (const size_t index : options.computed_timestamp_indexes) {
    layouts_[index].computed_in_zone = options.time_zone;
  }
}

// The zero TIMESTAMP is not an instant, so `layout.decode` widens the column to text for it.
bool RowDecoder::DecodeInstant(std::string_view bytes, ColumnLayout& layout, Field& field) const {
  char buffer[11] = {};
  if (bytes.copy(buffer, sizeof buffer) < bytes.size()) return false;
  const auto days = GetEpochDays(LoadDate(buffer));
  if (!days) [[unlikely]] {
    return layout.decode(bytes, field);
  }
  const int64_t micros =
      *days * kMicrosPerDay + LoadTimeOfDayMicros(buffer + 4) - utc_offset_micros_;
  const TimeZone* zone = layout.computed_in_zone;
  if (const auto local = zone ? FindRepeatedLocalTime(*zone, micros) : std::nullopt) [[unlikely]] {
    // Without the zone name, a cast would interpret the text as UTC.
    const std::string text = Format("{} {}", FormatMicros(TypeId::kTimestamp, *local), zone->name);
    if (layout.repeated_time.empty()) layout.repeated_time = text;
    return WidenField(field, {TypeId::kText}) && DecodeText(text, field);
  }
  if (field.column.type().id == TypeId::kText) [[unlikely]] {
    return DecodeText(FormatMicros(TypeId::kTimestampTz, micros), field);
  }
  field.column.Append(micros);
  return true;
}

std::vector<std::string> RowDecoder::GetWarnings() const {
  std::vector<std::string> warnings;
  for (size_t i = 0; i < layouts_.size(); ++i) {
    const Field& field = batch_.fields[i];
    if (field.column.type().id == layouts_[i].declared_type) continue;
    if (!layouts_[i].repeated_time.empty()) {
      warnings.push_back(Format(
          "Column \"{}\" is text: it has \"{}\", a local time that occurs twice, and MySQL keeps "
          "the instant of such a time only in a table's own column. Select UNIX_TIMESTAMP of that "
          "column and compute with it, or set the connection's time_zone to an offset.",
          field.name, layouts_[i].repeated_time));
      continue;
    }
    warnings.push_back(Format(
        "Column \"{}\" has a value that its type cannot hold, so it is stored as {}.", field.name,
        field.column.type().id == TypeId::kBlob             ? "binary"
        : layouts_[i].declared_type == TypeId::kTimestampTz ? "text, in UTC"
                                                            : "the server's text"));
  }
  return warnings;
}

Result<> RowDecoder::AppendRow(std::string_view packet) {
  const auto make_malformed_error = [] {
    return MakeError(code::kQueryFailed, "The server sent a malformed row packet.");
  };
  // The packet starts with a zero byte and a NULL bitmap whose first two bits are reserved.
  const size_t values_offset = 1 + (layouts_.size() + 9) / 8;
  if (packet.size() < values_offset || packet.front() != 0) return make_malformed_error();
  std::string_view rest = packet.substr(values_offset);
  for (size_t i = 0; i < layouts_.size(); ++i) {
    Field& field = batch_.fields[i];
    if ((packet[1 + (i + 2) / 8] >> (i + 2) % 8 & 1) != 0) {
      field.column.AppendNull();
      continue;
    }
    ColumnLayout& layout = layouts_[i];
    uint64_t length = layout.width;
    if ((length == 0 && !ConsumeLength(rest, length)) || length > rest.size())
      return make_malformed_error();
    const std::string_view bytes = rest.substr(0, length);
    if (layout.computed_bits != 0) [[unlikely]] {
      TRY(DecodeComputedBits(bytes, layout.computed_bits, field));
    } else if (layout.declared_type == TypeId::kTimestampTz) {
      if (!DecodeInstant(bytes, layout, field)) return make_malformed_error();
    } else if (!layout.decode(bytes, field)) {
      return make_malformed_error();
    }
    rest.remove_prefix(length);
  }
  if (!rest.empty()) return make_malformed_error();
  return {};
}

}  // namespace penstock::connectors::mysql

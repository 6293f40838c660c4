#include "connectors/pg/binary.h"

#include <array>
#include <bit>

#include "columnar/calendar.h"
#include "columnar/convert.h"
#include "columnar/number.h"
#include "sql/padding.h"

namespace penstock::connectors::pg {
namespace {

constexpr int32_t kEpochDays = 10'957;  // Days from 1970 to the PostgreSQL epoch, 2000.

template <class T>
T LoadBigEndian(std::string_view bytes, size_t offset = 0) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return std::endian::native == std::endian::big ? value : std::byteswap(value);
}

// A float is appended as the integer of the same size that has its bit pattern.
template <class T>
bool AppendFixed(Column& column, std::string_view bytes) {
  if (bytes.size() != sizeof(T)) return false;
  column.Append(LoadBigEndian<T>(bytes));
  return true;
}

bool AppendBoolean(Column& column, std::string_view bytes) {
  if (bytes.size() != 1) return false;
  column.Append(bytes[0] != 0);
  return true;
}

bool AppendMoney(Column& column, std::string_view bytes) {
  if (bytes.size() != 8) return false;
  column.AppendDecimal(LoadBigEndian<int64_t>(bytes));
  return true;
}

// The minimum and maximum values of `T` represent -infinity and infinity.
template <class T, T kEpoch>
bool AppendDateOrTimestamp(Column& column, std::string_view bytes) {
  constexpr T kMaxValue = std::numeric_limits<T>::max();
  if (bytes.size() != sizeof(T)) return false;
  const T count = LoadBigEndian<T>(bytes);
  if (count >= kMaxValue - kEpoch && count != kMaxValue) return false;
  column.Append<T>(count == kMaxValue   ? kMaxValue
                   : count < -kMaxValue ? -kMaxValue
                                        : count + kEpoch);
  return true;
}

bool AppendTimeOfDay(Column& column, std::string_view bytes) {
  return bytes.size() == 8 && LoadBigEndian<uint64_t>(bytes) <= kMicrosPerDay &&
         AppendFixed<int64_t>(column, bytes);
}

Interval ReadInterval(std::string_view bytes) {
  return {LoadBigEndian<int32_t>(bytes, 12), LoadBigEndian<int32_t>(bytes, 8),
          LoadBigEndian<int64_t>(bytes)};
}

bool AppendFiniteInterval(Column& column, std::string_view bytes) {
  if (bytes.size() != 16) return false;
  const Interval interval = ReadInterval(bytes);
  if ((interval.months == INT32_MAX && interval.days == INT32_MAX &&
       interval.micros == INT64_MAX) ||
      (interval.months == INT32_MIN && interval.days == INT32_MIN &&
       interval.micros == INT64_MIN)) {
    return false;
  }
  column.Append(interval);
  return true;
}

bool AppendUuid(Column& column, std::string_view bytes) {
  if (bytes.size() != 16) return false;
  const Int128 high = LoadBigEndian<int64_t>(bytes) ^ INT64_MIN;
  column.Append<Int128>(high << 64 | LoadBigEndian<uint64_t>(bytes, 8));
  return true;
}

bool AppendUtf8(Column& column, std::string_view bytes) {
  if (!IsUtf8(bytes)) return false;
  column.AppendBytes(bytes);
  return true;
}

bool AppendJsonb(Column& column, std::string_view bytes) {
  return bytes.starts_with('\1') && AppendParsed(column, bytes.substr(1));
}

// A numeric is a sequence of base-10,000 digit groups. `weight` is the exponent of the first group.
struct Numeric {
  static constexpr uint16_t kNegative = 0x4000;
  static constexpr uint16_t kNaN = 0xC000;
  static constexpr uint16_t kInfinity = 0xD000;
  static constexpr uint16_t kMinusInfinity = 0xF000;

  static std::optional<Numeric> Parse(std::string_view bytes) {
    if (bytes.size() < 8 || bytes.size() != 8 + 2U * LoadBigEndian<uint16_t>(bytes))
      return std::nullopt;
    return Numeric{bytes.substr(8), LoadBigEndian<uint16_t>(bytes),
                   LoadBigEndian<int16_t>(bytes, 2), LoadBigEndian<uint16_t>(bytes, 4),
                   LoadBigEndian<uint16_t>(bytes, 6)};
  }
  bool IsFinite() const { return sign == 0 || sign == kNegative; }
  int GetGroup(int index) const {
    return index >= 0 && index < count ? LoadBigEndian<uint16_t>(groups, 2 * index) : 0;
  }

  std::string_view groups;
  int count;
  int weight;
  uint16_t sign;
  int scale;
};

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDecimalDigits + 1> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <class Unscaled>
bool AppendDecimal(Column& column, std::string_view bytes) {
  const auto number = Numeric::Parse(bytes);
  if (!number || !number->IsFinite()) return false;
  const int precision = column.type().precision;
  Unscaled sum = 0;
  int power = 4 * number->weight + column.type().scale;
  for (int i = 0; i < number->count; ++i, power -= 4) {
    const int group = number->GetGroup(i);
    if (group > 9999 || power <= -4 || power >= precision) return false;
    if (precision - power < 4 && group >= kPowersOfTen[precision - power]) return false;
    if (power >= 0) {
      sum += group * static_cast<Unscaled>(kPowersOfTen[power]);
    } else if (const auto divisor = static_cast<int>(kPowersOfTen[-power]); group % divisor == 0) {
      sum += group / divisor;
    } else {
      return false;
    }
  }
  column.Append<Unscaled>(number->sign == 0 ? sum : -sum);
  return true;
}

bool PrintNumeric(std::string_view bytes, std::string& out) {
  const auto number = Numeric::Parse(bytes);
  if (!number) return false;
  if (!number->IsFinite()) {
    if (number->sign == Numeric::kNaN) out += "NaN";
    if (number->sign == Numeric::kInfinity) out += "Infinity";
    if (number->sign == Numeric::kMinusInfinity) out += "-Infinity";
    return number->sign >= Numeric::kNaN && number->sign != 0xE000 && number->sign % 0x1000 == 0;
  }
  bool is_valid = true;
  const auto append_group = [&](int index) {
    const int group = number->GetGroup(index);
    is_valid &= group <= 9999;
    for (const int unit : {1000, 100, 10, 1}) out += static_cast<char>('0' + group / unit % 10);
  };
  if (number->sign != 0) out += '-';
  out += std::to_string(number->weight < 0 ? 0 : number->GetGroup(0));
  for (int i = 1; i <= number->weight; ++i) append_group(i);
  if (number->scale > 0) out += '.';
  const size_t end = out.size() + number->scale;
  for (int i = number->weight + 1; out.size() < end; ++i) append_group(i);
  out.resize(end);
  return is_valid && number->GetGroup(0) <= 9999;
}

bool AppendNumericText(Column& column, std::string_view bytes) {
  thread_local std::string text;
  text.clear();
  if (!PrintNumeric(bytes, text)) return false;
  column.AppendBytes(text);
  return true;
}

// PostgreSQL's timestamp range ends thirty years after DuckDB's.
bool PrintOutOfRangeTimestamp(Kind kind, std::string_view bytes, std::string& out) {
  if (bytes.size() != 8 || LoadBigEndian<int64_t>(bytes) < 0) return false;
  const auto micros = LoadBigEndian<int64_t>(bytes);
  AppendDate(static_cast<int32_t>(micros / kMicrosPerDay + kEpochDays), TimeStyle::kSql, out);
  out += ' ';
  AppendTime(micros % kMicrosPerDay, out);
  if (kind == Kind::kTimestampTz) out += "+00";
  return true;
}

}  // namespace

bool AppendUnpadded(Column& column, std::string_view bytes) {
  return AppendUtf8(column, sql::TrimCharPadding(bytes));
}

Appender GetBinaryAppender(const SourceType& type) {
  switch (type.kind) {
    case Kind::kBoolean:
      return AppendBoolean;
    case Kind::kInt16:
      return AppendFixed<int16_t>;
    case Kind::kInt32:
    case Kind::kOid:
    case Kind::kFloat:
      return AppendFixed<int32_t>;
    case Kind::kInt64:
    case Kind::kDouble:
      return AppendFixed<int64_t>;
    case Kind::kMoney:
      return AppendMoney;
    case Kind::kDate:
      return AppendDateOrTimestamp<int32_t, kEpochDays>;
    case Kind::kTime:
      return AppendTimeOfDay;
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return AppendDateOrTimestamp<int64_t, kEpochDays * kMicrosPerDay>;
    case Kind::kInterval:
      return AppendFiniteInterval;
    case Kind::kUuid:
      return AppendUuid;
    case Kind::kPaddedText:
      return AppendUnpadded;
    case Kind::kText:
      return AppendUtf8;
    case Kind::kJsonb:
      return AppendJsonb;
    case Kind::kNumeric: {
      const Type column = type.GetColumnType();
      if (column.id == TypeId::kNumeric) return AppendNumericText;
      return column.precision <= 18 ? AppendDecimal<int64_t> : AppendDecimal<Int128>;
    }
    default:
      return AppendParsed;
  }
}

bool PrintUnrepresentableValue(Kind kind, std::string_view bytes, std::string& out) {
  switch (kind) {
    case Kind::kNumeric:
      return PrintNumeric(bytes, out);
    case Kind::kTimestamp:
    case Kind::kTimestampTz:
      return PrintOutOfRangeTimestamp(kind, bytes, out);
    case Kind::kInterval:
      if (bytes.size() != 16) return false;
      out += ReadInterval(bytes).months > 0 ? "infinity" : "-infinity";
      return true;
    case Kind::kJsonb:
      if (!bytes.starts_with('\1')) return false;
      out += bytes.substr(1);
      return true;
    case Kind::kPaddedText:
    case Kind::kText:
    case Kind::kJson:
      out += bytes;
      return true;
    default:
      return false;
  }
}

}  // namespace penstock::connectors::pg

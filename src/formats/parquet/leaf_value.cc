#include "formats/parquet/leaf_value.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "columnar/convert.h"
#include "columnar/number.h"

namespace penstock::parquet_files {
namespace {

constexpr int64_t kNanosPerSecond = kMicrosPerSecond * kNanosPerMicro;
constexpr int64_t kJulianDayOf1970 = 2'440'588;

// `value` may be shorter than T in a malformed file.
template <class T>
T LoadLittleEndian(std::string_view value) {
  T result{};
  if (value.size() >= sizeof result) value.copy(reinterpret_cast<char*>(&result), sizeof result);
  return result;
}

Int128 DecodeInteger(const Leaf& leaf, std::string_view value) {
  if (leaf.physical_type == PhysicalType::kInt32) {
    if (leaf.is_unsigned) return LoadLittleEndian<uint32_t>(value);
    return LoadLittleEndian<int32_t>(value);
  }
  if (leaf.is_unsigned) return LoadLittleEndian<uint64_t>(value);
  return LoadLittleEndian<int64_t>(value);
}

// Returns nanoseconds since the Unix epoch, or since midnight for a TIME leaf.
Int128 DecodeNanos(const Leaf& leaf, std::string_view value) {
  if (leaf.physical_type != PhysicalType::kInt96) {
    return DecodeInteger(leaf, value) * leaf.nanos_per_tick;
  }
  const int64_t julian_day = LoadLittleEndian<int32_t>(value.substr(sizeof(int64_t)));
  return Int128{julian_day - kJulianDayOf1970} * kNanosPerDay + LoadLittleEndian<int64_t>(value);
}

bool IsInfinite(const Leaf& leaf, std::string_view value) {
  if (!leaf.has_infinities) return false;
  const Int128 ticks = DecodeInteger(leaf, value);
  const int64_t infinity =
      leaf.annotation == Annotation::kDate ? kInfiniteDate : kInfiniteTimestamp;
  return ticks == infinity || ticks == -infinity;
}

// DuckDB converts a timestamp through the midnight before it, which must be in range too.
bool IsInTimestampRange(Int128 nanos, int64_t nanos_per_tick) {
  const int64_t ticks_per_day = kNanosPerDay / nanos_per_tick;
  const int64_t min_ticks = -(kInfiniteTimestamp / ticks_per_day * ticks_per_day);
  return nanos >= Int128{min_ticks} * nanos_per_tick &&
         nanos < Int128{kInfiniteTimestamp} * nanos_per_tick;
}

bool IsInDateRange(Int128 nanos) {
  constexpr Int128 kLimit = Int128{kInfiniteDate} * kNanosPerDay;
  return nanos > -kLimit && nanos < kLimit;
}

// Formats `bytes`, a big-endian two's complement integer of any size, as signed decimal digits.
std::string FormatBigInteger(std::string_view bytes) {
  constexpr uint32_t kBase = 1'000'000'000;
  const bool is_negative = !bytes.empty() && (bytes[0] & 0x80) != 0;
  std::vector<uint32_t> limbs = {0};  // Digits in base `kBase`, least significant first.
  const auto multiply_and_add = [&](uint64_t factor, uint64_t carry) {
    for (uint32_t& limb : limbs) {
      carry += limb * factor;
      limb = carry % kBase;
      carry /= kBase;
    }
    if (carry > 0) limbs.push_back(carry);
  };
  for (const char byte : bytes) {
    multiply_and_add(256, static_cast<uint8_t>(is_negative ? ~byte : byte));
  }
  if (is_negative) multiply_and_add(1, 1);
  std::string text = (is_negative ? "-" : "") + std::to_string(limbs.back());
  for (size_t i = limbs.size() - 1; i-- > 0;) text.append(std::to_string(kBase + limbs[i]), 1);
  return text;
}

void AppendDecimal(const Leaf& leaf, std::string_view value, std::string& out) {
  const size_t start = out.size();
  if (leaf.physical_type >= PhysicalType::kByteArray) {
    out += FormatBigInteger(value);
  } else {
    AppendInteger(DecodeInteger(leaf, value), out);
  }
  if (leaf.scale == 0) return;
  const auto scale = static_cast<size_t>(leaf.scale);
  const size_t first_digit = start + (out[start] == '-' ? 1 : 0);
  const size_t digit_count = out.size() - first_digit;
  if (digit_count <= scale) out.insert(first_digit, scale + 1 - digit_count, '0');
  out.insert(out.size() - scale, 1, '.');
}

void AppendTimeOfDay(int64_t nanos, std::string& out) {
  AppendTime(nanos / kNanosPerSecond * kMicrosPerSecond, out);
  AppendFraction(nanos % kNanosPerSecond, out);
}

// Unlike `AppendTimestamp`, this accepts any year and treats no value as an infinity.
void AppendTemporal(const Leaf& leaf, Int128 nanos, std::string& out) {
  if (leaf.annotation == Annotation::kTime) {
    if (nanos < 0) out += '-';
    AppendTimeOfDay(static_cast<int64_t>((nanos < 0 ? -nanos : nanos) % kInfiniteTimestamp), out);
  } else {
    const auto time = static_cast<int64_t>((nanos % kNanosPerDay + kNanosPerDay) % kNanosPerDay);
    const auto [year, month, day] =
        ConvertDaysToCivil(static_cast<int64_t>((nanos - time) / kNanosPerDay));
    const std::string_view sign = year < 0 ? "-" : year > 9999 ? "+" : "";
    out += Format("{}{:04}-{:02}-{:02}", sign, std::abs(year), month, day);
    if (leaf.annotation == Annotation::kDate) return;
    out += 'T';
    AppendTimeOfDay(time, out);
  }
  if (leaf.is_utc) out += 'Z';
}

void AddDecimalLiteral(const std::string& text, LeafProfile& profile) {
  const auto literal = DecimalLiteral::Parse(text);
  if (!literal) {
    profile.is_finite = false;
    return;
  }
  profile.integer_digits = std::max(profile.integer_digits, literal->CountIntegerDigits());
  profile.scale = std::max(profile.scale, literal->GetScale());
}

void AddInteger(Int128 value, LeafProfile& profile) {
  profile.fits_double &= IsSafeInteger(value);
  int64_t digit_count = 0;
  for (Int128 limit = 1; value >= limit || value <= -limit; limit *= 10) ++digit_count;
  profile.integer_digits = std::max(profile.integer_digits, digit_count);
}

}  // namespace

bool IsInNativeRange(const Leaf& leaf, std::string_view value) {
  const bool is_date = leaf.annotation == Annotation::kDate;
  if (value.size() != (is_date ? sizeof(int32_t) : sizeof(int64_t))) return false;
  const Int128 nanos = DecodeNanos(leaf, value);
  return is_date ? IsInDateRange(nanos)
                 : IsInTimestampRange(nanos, std::min(leaf.nanos_per_tick, kNanosPerMicro));
}

void AppendValueText(const Leaf& leaf, std::string_view value, std::string& out) {
  if (leaf.annotation == Annotation::kDecimal) {
    AppendDecimal(leaf, value, out);
  } else if (IsInfinite(leaf, value)) {
    out += DecodeInteger(leaf, value) < 0 ? "-infinity" : "infinity";
  } else {
    AppendTemporal(leaf, DecodeNanos(leaf, value), out);
  }
}

void LeafProfile::AddValue(const Leaf& leaf, std::string_view value) {
  has_values = true;
  std::string text;
  if (leaf.annotation == Annotation::kDate || leaf.annotation == Annotation::kTime ||
      leaf.annotation == Annotation::kTimestamp) {
    if (IsInfinite(leaf, value)) return;
    const Int128 nanos = DecodeNanos(leaf, value);
    fits_date &= IsInDateRange(nanos);
    fits_micros &= nanos % kNanosPerMicro == 0 && IsInTimestampRange(nanos, kNanosPerMicro);
    fits_nanos &= IsInTimestampRange(nanos, 1);
  } else if (leaf.annotation == Annotation::kDecimal) {
    AppendDecimal(leaf, value, text);
    fits_double = fits_double && RoundTripsThroughDouble(text);
  } else if (leaf.annotation == Annotation::kFloat16) {
    AppendShortestFloat(static_cast<float>(LoadLittleEndian<_Float16>(value)), text);
  } else if (leaf.physical_type == PhysicalType::kFloat) {
    AppendShortestFloat(LoadLittleEndian<float>(value), text);
  } else if (leaf.physical_type == PhysicalType::kDouble) {
    AppendShortestFloat(LoadLittleEndian<double>(value), text);
  } else if (leaf.physical_type >= PhysicalType::kByteArray) {
    is_utf8 = is_utf8 && IsUtf8(value);
  } else if (leaf.physical_type != PhysicalType::kBoolean) {
    AddInteger(DecodeInteger(leaf, value), *this);
  }
  if (!text.empty()) AddDecimalLiteral(text, *this);
}

void LeafProfile::Merge(const LeafProfile& other) {
  has_values |= other.has_values;
  integer_digits = std::max(integer_digits, other.integer_digits);
  scale = std::max(scale, other.scale);
  is_finite &= other.is_finite;
  fits_double &= other.fits_double;
  fits_date &= other.fits_date;
  fits_micros &= other.fits_micros;
  fits_nanos &= other.fits_nanos;
  is_utf8 &= other.is_utf8;
}

}  // namespace penstock::parquet_files

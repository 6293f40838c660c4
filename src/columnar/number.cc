#include "columnar/number.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace penstock {
namespace {

std::string_view ConsumeDigits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && IsDigit(text[count])) ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool ConsumeSign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

// If `digits` is all zeros, npos + 1 wraps to 0 and the result is empty.
std::string_view TrimTrailingZeros(std::string_view digits) {
  return digits.substr(0, digits.find_last_not_of('0') + 1);
}

std::string_view TrimLeadingZeros(std::string_view digits) {
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

bool IsZero(const DecimalLiteral& number) {
  return number.integer_part.empty() && number.fraction_part.empty();
}

// Returns the decimal exponent of the last nonzero digit.
int64_t GetLastDigitExponent(const DecimalLiteral& number) {
  if (!number.fraction_part.empty()) return number.exponent - std::ssize(number.fraction_part);
  return number.exponent + std::ssize(number.integer_part) -
         std::ssize(TrimTrailingZeros(number.integer_part));
}

bool HasSameMagnitude(const DecimalLiteral& a, std::string_view text) {
  const DecimalLiteral b = *DecimalLiteral::Parse(text);
  const auto get_significand = [](DecimalLiteral number) {
    number.exponent -= GetLastDigitExponent(number);
    return number.ToUnscaled(kMaxDecimalDigits, 0);
  };
  return GetLastDigitExponent(a) == GetLastDigitExponent(b) && get_significand(a) &&
         get_significand(a) == get_significand(b);
}

template <class Float>
std::optional<Float> ParseFloatExactly(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto value = ParseNumber<Float>(text);
  if (!value || !std::isfinite(*value) || *value == 0) return value;
  constexpr int kSafeDigits = std::numeric_limits<Float>::digits10;
  if (text.size() <= kSafeDigits && std::isnormal(*value)) return value;
  const DecimalLiteral literal = *DecimalLiteral::Parse(text);
  const int64_t digits = literal.CountSignificantDigits();
  if (digits <= kSafeDigits && std::isnormal(*value)) return value;
  if (digits > kMaxDecimalDigits) return std::nullopt;

  // A source prints either the shortest round-trip digits or a fixed precision, as "%.17g" does.
  std::array<char, 64> buffer;
  const auto is_round_trip = [&](auto... precision) {
    const auto result = std::to_chars(buffer.begin(), buffer.end(), *value,
                                      std::chars_format::scientific, precision...);
    return HasSameMagnitude(literal, {buffer.begin(), result.ptr});
  };
  return is_round_trip() || is_round_trip(static_cast<int>(digits - 1)) ? value : std::nullopt;
}

template <class Float>
void AppendFloat(Float value, std::string& out) {
  if (!std::isfinite(value)) {
    out += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  // Above the range of exact integers, fixed notation would print insignificant digits.
  constexpr Float kFixedNotationLimit = sizeof(Float) == sizeof(float) ? 1e7 : 9e15;
  const Float magnitude = std::abs(value);
  const bool is_fixed =
      magnitude == 0 || (magnitude >= static_cast<Float>(1e-4) && magnitude < kFixedNotationLimit);
  std::array<char, 40> buffer;
  const auto format = is_fixed ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string_view text(buffer.begin(),
                              std::to_chars(buffer.begin(), buffer.end(), value, format).ptr);
  out += text;
  if (is_fixed && !text.contains('.')) out += ".0";
}

// Calls `visitor` with a zero of the C++ type that corresponds to the integer type `id`.
auto VisitIntegerType(TypeId id, const auto& visitor) {
  switch (id) {
    case TypeId::kInt8:
      return visitor(int8_t{});
    case TypeId::kInt16:
      return visitor(int16_t{});
    case TypeId::kInt32:
      return visitor(int32_t{});
    case TypeId::kInt64:
      return visitor(int64_t{});
    case TypeId::kUInt8:
      return visitor(uint8_t{});
    case TypeId::kUInt16:
      return visitor(uint16_t{});
    case TypeId::kUInt32:
      return visitor(uint32_t{});
    case TypeId::kUInt64:
      return visitor(uint64_t{});
    default:
      return visitor(Int128{});
  }
}

}  // namespace

std::optional<DecimalLiteral> DecimalLiteral::Parse(std::string_view text) {
  DecimalLiteral number;
  number.is_negative = ConsumeSign(text);
  const std::string_view integer_part = ConsumeDigits(text);
  std::string_view fraction_part;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction_part = ConsumeDigits(text);
  }
  if (integer_part.empty() && fraction_part.empty()) return std::nullopt;
  if (!text.empty()) {
    if ((text.front() | 0x20) != 'e') return std::nullopt;
    text.remove_prefix(1);
    const bool is_negative_exponent = ConsumeSign(text);
    const std::string_view digits = ConsumeDigits(text);
    if (digits.empty() || !text.empty()) return std::nullopt;
    // An exponent that overflows int32 is clamped to INT32_MAX, which is also outside every range.
    const int64_t magnitude = ParseNumber<int32_t>(digits).value_or(INT32_MAX);
    number.exponent = is_negative_exponent ? -magnitude : magnitude;
  }
  number.integer_part = TrimLeadingZeros(integer_part);
  number.fraction_part = TrimTrailingZeros(fraction_part);
  number.literal_scale = std::max<int64_t>(0, std::ssize(fraction_part) - number.exponent);
  return number;
}

int64_t DecimalLiteral::CountSignificantDigits() const {
  if (integer_part.empty()) return std::ssize(TrimLeadingZeros(fraction_part));
  if (fraction_part.empty()) return std::ssize(TrimTrailingZeros(integer_part));
  return std::ssize(integer_part) + std::ssize(fraction_part);
}

int64_t DecimalLiteral::CountIntegerDigits() const {
  if (exponent == 0) return std::ssize(integer_part);
  return IsZero(*this)
             ? 0
             : std::max<int64_t>(0, GetLastDigitExponent(*this) + CountSignificantDigits());
}

int64_t DecimalLiteral::GetScale() const {
  if (exponent == 0) return std::ssize(fraction_part);
  return IsZero(*this) ? 0 : std::max<int64_t>(0, -GetLastDigitExponent(*this));
}

std::optional<Int128> DecimalLiteral::ToUnscaled(int precision, int scale) const {
  if (IsZero(*this)) return 0;
  if (GetScale() > scale || CountIntegerDigits() + scale > precision) return std::nullopt;
  const auto accumulate_digits = [&](auto value) -> Int128 {
    for (const char c : fraction_part.empty() ? TrimTrailingZeros(integer_part) : integer_part) {
      value = value * 10 + (c - '0');
    }
    for (const char c : fraction_part) value = value * 10 + (c - '0');
    for (int64_t zeros = GetLastDigitExponent(*this) + scale; zeros > 0; --zeros) value *= 10;
    return is_negative ? -value : value;
  };
  return CountIntegerDigits() + scale <= 18 ? accumulate_digits(int64_t{})
                                            : accumulate_digits(Int128{});
}

std::optional<double> ParseExactDouble(std::string_view text) {
  return ParseFloatExactly<double>(text);
}
std::optional<float> ParseExactFloat(std::string_view text) {
  return ParseFloatExactly<float>(text);
}

bool RoundTripsThroughDouble(std::string_view number) {
  if (std::ranges::none_of(number, [](char c) { return c == '.' || (c | 0x20) == 'e'; })) {
    const auto integer = ParseNumber(number);
    return integer && IsSafeInteger(*integer);
  }
  const auto value = ParseExactDouble(number);
  const auto literal = DecimalLiteral::Parse(number);
  if (!value || !literal) return false;
  if (literal->CountSignificantDigits() <= std::numeric_limits<double>::digits10) return true;
  std::string shortest;
  AppendShortestFloat(*value, shortest);
  return HasSameMagnitude(*literal, shortest);
}

void AppendInteger(Int128 value, std::string& out) {
  std::array<char, 41> buffer;
  const auto int64_value = static_cast<int64_t>(value);
  const auto result = int64_value == value
                          ? std::to_chars(buffer.begin(), buffer.end(), int64_value)
                          : std::to_chars(buffer.begin(), buffer.end(), value);
  out.append(buffer.data(), result.ptr - buffer.data());
}

void AppendScaledDecimal(Int128 unscaled, int scale, std::string& out) {
  const size_t first_digit = out.size() + (unscaled < 0 ? 1 : 0);
  AppendInteger(unscaled, out);
  if (scale == 0) return;
  const auto digits = static_cast<int>(out.size() - first_digit);
  if (digits <= scale) out.insert(first_digit, scale + 1 - digits, '0');
  out.insert(out.size() - scale, 1, '.');
}

void AppendShortestFloat(double value, std::string& out) { AppendFloat(value, out); }
void AppendShortestFloat(float value, std::string& out) { AppendFloat(value, out); }

Int128 GetIntegerValue(const Column& column, size_t row) {
  return VisitIntegerType(column.type().id, [&]<class T>(T) { return Int128{column.Get<T>(row)}; });
}

bool TryAppendInteger(Column& column, Int128 value) {
  return VisitIntegerType(column.type().id, [&]<class T>(T) {
    if (static_cast<T>(value) != value) return false;
    column.Append(static_cast<T>(value));
    return true;
  });
}

}  // namespace penstock

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "columnar/column.h"

// Lossless conversion between numbers and text.
namespace penstock {

inline constexpr int kMaxDecimalDigits = 38;
// The largest integer that a double distinguishes from both adjacent integers.
inline constexpr int64_t kMaxSafeInteger = (int64_t{1} << 53) - 1;
constexpr bool IsSafeInteger(Int128 value) {
  return value >= -kMaxSafeInteger && value <= kMaxSafeInteger;
}

// A parsed finite number literal, such as "-012.50e3". It holds views into the input text.
struct DecimalLiteral {
  static std::optional<DecimalLiteral> Parse(std::string_view text);

  bool is_negative = false;
  std::string_view integer_part;   // Excludes leading zeros.
  std::string_view fraction_part;  // Excludes trailing zeros.
  int64_t exponent = 0;
  int64_t literal_scale = 0;  // The scale including trailing zeros.

  // Return the number of digits that a DECIMAL requires before and after the decimal point.
  int64_t CountIntegerDigits() const;
  int64_t GetScale() const;
  int64_t CountSignificantDigits() const;
  // Returns the number times 10^`scale`, if that is an integer of at most `precision` digits.
  std::optional<Int128> ToUnscaled(int precision, int scale) const;
};

// Return nullopt unless the nearest value formats back to the same number. NaN and the infinities
// are accepted.
std::optional<double> ParseExactDouble(std::string_view text);
std::optional<float> ParseExactFloat(std::string_view text);

// Returns true if `number` is unchanged by parsing it as a double and formatting it again.
bool RoundTripsThroughDouble(std::string_view number);

void AppendInteger(Int128 value, std::string& out);
void AppendScaledDecimal(Int128 unscaled, int scale, std::string& out);
// Appends the shortest text that round-trips: "0.1", "4.0", "1e+20", "NaN", "-Infinity".
void AppendShortestFloat(double value, std::string& out);
void AppendShortestFloat(float value, std::string& out);

constexpr bool IsInteger(TypeId id) { return id >= TypeId::kInt8 && id <= TypeId::kInt128; }

// `column` may have any integer type. `TryAppendInteger` returns false if `value` is out of range.
Int128 GetIntegerValue(const Column& column, size_t row);
[[nodiscard]] bool TryAppendInteger(Column& column, Int128 value);

}  // namespace penstock

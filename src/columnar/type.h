#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace penstock {

using Int128 = __int128;

struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t micros = 0;
};

// Each comment gives the C++ type of a value. Fixed-width values have DuckDB's layout, so one
// memcpy transfers them. For dates and timestamps, the maximum value and its negation represent
// infinity and -infinity.
enum class TypeId : uint8_t {
  kNull,     // Every value so far is NULL. It is stored as text.
  kBoolean,  // bool
  kInt8,     // int8_t, and likewise down to kUInt64
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kInt128,       // Int128
  kFloat,        // float
  kDouble,       // double
  kDecimal,      // Unscaled: int64_t up to precision 18, Int128 up to 38
  kDate,         // int32_t days since 1970
  kTime,         // int64_t microseconds since midnight
  kTimestamp,    // int64_t microseconds since 1970, with no zone
  kTimestampNs,  // int64_t nanoseconds since 1970, with no zone
  kTimestampTz,  // int64_t microseconds since 1970, UTC
  kInterval,     // Interval
  kUuid,         // Int128, big-endian with the top bit flipped
  kText,         // Bytes, which must be UTF-8
  kJson,         // Bytes: the text of one JSON value
  kBlob,         // Bytes
  // Bytes: a number of unknown precision, in the source's text format. After the last row, the
  // column becomes a DECIMAL that represents every value, or otherwise text with a warning.
  kNumeric,
  kList,    // One child: the elements
  kStruct,  // One child for each of `names`
  kMap,     // Two children: the keys and the values
};

struct Type {
  TypeId id = TypeId::kNull;
  uint8_t precision = 0;
  uint8_t scale = 0;
  std::vector<Type> children;
  std::vector<std::string> names;

  bool operator==(const Type&) const = default;
};

inline Type MakeDecimalType(int precision, int scale) {
  return {TypeId::kDecimal, static_cast<uint8_t>(precision), static_cast<uint8_t>(scale)};
}
inline Type MakeListType(Type element) {
  return {.id = TypeId::kList, .children = {std::move(element)}};
}

// Returns the size of one value in bytes, or 0 if `type` has no fixed width.
size_t GetByteWidth(const Type& type);

// Returns the DuckDB type name, such as "DECIMAL(12,2)" or "VARCHAR[]".
std::string FormatTypeName(const Type& type);

}  // namespace penstock

#pragma once

#include "http_client/rows.h"

namespace penstock::connectors::snowflake {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

// Snowflake's types, grouped by how their values are decoded.
enum class LogicalType {
  kText,  // Also every type that is not listed here.
  kFixed,
  kReal,
  kDecfloat,
  kBoolean,
  kBinary,
  kDate,
  kTime,
  kTimestamp,  // TIMESTAMP_NTZ
  kInstant,    // TIMESTAMP_LTZ and TIMESTAMP_TZ
  kYearMonthInterval,
  kDayTimeInterval,
  kJson,  // VARIANT, OBJECT, ARRAY and MAP
  kVector,
};

// `name` is the `type` of a `rowtype` entry or an Arrow field's `logicalType`, in any letter case.
LogicalType ParseLogicalType(std::string_view name);

// Returns the stored type of a column, and the decoder for its values' text in a JSON result.
// `column` is its `rowtype` entry, which only kFixed and kVector use.
http_client::WireType GetWireType(LogicalType type, const Json& column = nullptr);

}  // namespace penstock::connectors::snowflake

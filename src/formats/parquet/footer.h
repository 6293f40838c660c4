#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

// Parses the schema in a Parquet footer. libparquet is not used, because every query needs the
// schema and that library takes longer to load than most queries take to run.
namespace penstock::parquet_files {

// The values are those of parquet.thrift.
enum class PhysicalType : uint8_t {
  kBoolean,
  kInt32,
  kInt64,
  kInt96,
  kFloat,
  kDouble,
  kByteArray,
  kFixedLengthByteArray,
};

// The logical types that change how a physical value is decoded. INT96 is kTimestamp.
enum class Annotation : uint8_t { kNone, kNull, kDecimal, kDate, kTime, kTimestamp, kFloat16 };

// A primitive column of the file, at any depth of nesting.
struct Leaf {
  size_t index = 0;         // The index among a row group's column chunks.
  size_t column_index = 0;  // The index of the top-level column that contains it.
  PhysicalType physical_type = PhysicalType::kByteArray;
  Annotation annotation = Annotation::kNone;
  int64_t precision = 0;
  int64_t scale = 0;
  int64_t nanos_per_tick = 1;  // Applies to `kDate`, `kTime` and `kTimestamp`.
  bool is_unsigned = false;
  bool is_utc = false;
  // DuckDB wrote the file, so the largest tick count and its negation are the infinities.
  bool has_infinities = false;
  // The statistics do not show that every date or timestamp is in the range of DuckDB's type.
  bool may_overflow = false;
};

struct Footer {
  std::string schema_bytes;  // The serialized schema. Equal bytes mean equal columns.
  std::vector<Leaf> leaves;  // In depth-first order. A VARIANT group counts as one.
  uint64_t row_count = 0;
};

// `metadata` is a serialized FileMetaData. Errors name the file as `path`.
Result<Footer> ParseFooter(std::string_view metadata, std::string_view path);
Result<Footer> ReadFooter(int fd, std::string_view path);

}  // namespace penstock::parquet_files

#include "formats/parquet/footer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/format.h"
#include "formats/parquet/leaf_value.h"
#include "formats/parquet/thrift_reader.h"

// Field ids and enum values are those of parquet.thrift, in apache/parquet-format.
namespace penstock::parquet_files {
namespace {

constexpr int64_t kMaxDecimalScale = 10'000;

struct SchemaElement {
  Leaf leaf;
  int64_t child_count = 0;
  bool has_physical_type = false;
  bool is_variant = false;
};

std::unexpected<Error> MakeMalformedFileError(std::string_view path, std::string_view reason) {
  return MakeError(code::kInvalidInput,
                   Format("{} is not a readable Parquet file: {}.", path, reason));
}

void ApplyConvertedType(int64_t converted_type, Leaf& leaf) {
  enum { kDecimal = 5, kDate, kTimeMillis, kTimeMicros, kTimestampMillis, kTimestampMicros };
  enum { kUInt8 = 11, kUInt64 = 14 };
  if (converted_type == kDecimal) leaf.annotation = Annotation::kDecimal;
  if (converted_type == kDate) leaf.annotation = Annotation::kDate;
  if (converted_type >= kTimeMillis && converted_type <= kTimestampMicros) {
    leaf.annotation = converted_type <= kTimeMicros ? Annotation::kTime : Annotation::kTimestamp;
    const bool is_millis = converted_type == kTimeMillis || converted_type == kTimestampMillis;
    leaf.nanos_per_tick = is_millis ? kNanosPerMilli : kNanosPerMicro;
  }
  leaf.is_unsigned = converted_type >= kUInt8 && converted_type <= kUInt64;
}

void ReadTimeType(ThriftReader& reader, Leaf& leaf) {
  enum { kIsAdjustedToUtc = 1, kUnit };
  enum { kMillis = 1, kMicros };
  reader.ReadStruct([&](int64_t field_id) {
    if (field_id == kIsAdjustedToUtc) leaf.is_utc = reader.ReadBoolean();
    if (field_id != kUnit) return;
    reader.ReadStruct([&](int64_t unit) {
      leaf.nanos_per_tick = unit == kMillis ? kNanosPerMilli : unit == kMicros ? kNanosPerMicro : 1;
    });
  });
}

void ReadLogicalType(ThriftReader& reader, SchemaElement& element) {
  enum { kDecimal = 5, kDate, kTime, kTimestamp, kInteger = 10, kNull, kFloat16 = 15, kVariant };
  enum { kScale = 1, kPrecision };
  enum { kIsSigned = 2 };
  Leaf& leaf = element.leaf;
  reader.ReadStruct([&](int64_t type) {
    if (type == kDate) leaf.annotation = Annotation::kDate;
    if (type == kNull) leaf.annotation = Annotation::kNull;
    if (type == kFloat16) leaf.annotation = Annotation::kFloat16;
    if (type == kVariant) element.is_variant = true;
    if (type == kTime || type == kTimestamp) {
      leaf.annotation = type == kTime ? Annotation::kTime : Annotation::kTimestamp;
      ReadTimeType(reader, leaf);
    } else if (type == kDecimal) {
      leaf.annotation = Annotation::kDecimal;
      reader.ReadStruct([&](int64_t field_id) {
        if (field_id == kScale) leaf.scale = reader.ReadInteger();
        if (field_id == kPrecision) leaf.precision = reader.ReadInteger();
      });
    } else if (type == kInteger) {
      reader.ReadStruct([&](int64_t field_id) {
        if (field_id == kIsSigned) leaf.is_unsigned = !reader.ReadBoolean();
      });
    }
  });
}

SchemaElement ReadSchemaElement(ThriftReader& reader) {
  enum { kType = 1, kChildCount = 5, kConvertedType, kScale, kPrecision, kLogicalType = 10 };
  SchemaElement element;
  Leaf& leaf = element.leaf;
  reader.ReadStruct([&](int64_t field_id) {
    if (field_id == kType) {
      leaf.physical_type = static_cast<PhysicalType>(reader.ReadInteger() & 7);
      element.has_physical_type = true;
    }
    if (field_id == kChildCount) element.child_count = reader.ReadInteger();
    if (field_id == kConvertedType) ApplyConvertedType(reader.ReadInteger(), leaf);
    if (field_id == kScale) leaf.scale = reader.ReadInteger();
    if (field_id == kPrecision) leaf.precision = reader.ReadInteger();
    if (field_id == kLogicalType) ReadLogicalType(reader, element);
  });
  if (leaf.annotation == Annotation::kDate) leaf.nanos_per_tick = kNanosPerDay;
  if (leaf.physical_type == PhysicalType::kInt96) {
    leaf = {.physical_type = PhysicalType::kInt96, .annotation = Annotation::kTimestamp};
  }
  return element;
}

std::vector<Leaf> ReadSchema(ThriftReader& reader) {
  struct Group {
    int64_t remaining_children;
    bool is_variant;
  };
  std::vector<Group> ancestors;
  std::vector<Leaf> leaves;
  size_t column_count = 0;
  size_t chunk_count = 0;
  reader.ReadList([&] {
    SchemaElement element = ReadSchemaElement(reader);
    while (!ancestors.empty() && ancestors.back().remaining_children == 0) ancestors.pop_back();
    if (!ancestors.empty()) --ancestors.back().remaining_children;
    if (ancestors.size() == 1) ++column_count;
    const bool is_in_variant = !ancestors.empty() && ancestors.back().is_variant;
    const bool is_primitive = element.child_count <= 0 && element.has_physical_type;
    if ((is_primitive || element.is_variant) && !is_in_variant) {
      element.leaf.index = chunk_count;
      element.leaf.column_index = column_count - 1;
      leaves.push_back(element.leaf);
    }
    if (is_primitive) ++chunk_count;
    if (element.child_count > 0) {
      ancestors.push_back({element.child_count, is_in_variant || element.is_variant});
    }
  });
  return leaves;
}

bool CanOverflow(const Leaf& leaf) {
  return leaf.annotation == Annotation::kDate ||
         (leaf.annotation == Annotation::kTimestamp && leaf.physical_type == PhysicalType::kInt64);
}

// Reads one ColumnMetaData, and returns whether its statistics prove `leaf` is in DuckDB's range.
bool ReadIsInRange(ThriftReader& reader, const Leaf& leaf) {
  enum { kValueCount = 5, kStatistics = 12 };
  enum { kLegacyMax = 1, kLegacyMin, kNullCount, kMax = 5, kMin };
  int64_t value_count = 0;
  int64_t null_count = 0;
  std::string_view min;
  std::string_view max;
  reader.ReadStruct([&](int64_t field_id) {
    if (field_id == kValueCount) value_count = reader.ReadInteger();
    if (field_id != kStatistics) return;
    reader.ReadStruct([&](int64_t statistic) {
      if (statistic == kNullCount) null_count = reader.ReadInteger();
      if (statistic == kLegacyMin || statistic == kMin) min = reader.ReadBinary();
      if (statistic == kLegacyMax || statistic == kMax) max = reader.ReadBinary();
    });
  });
  return null_count == value_count || (IsInNativeRange(leaf, min) && IsInNativeRange(leaf, max));
}

void ReadRowGroup(ThriftReader& reader, std::vector<Leaf>& leaves) {
  enum { kColumns = 1 };
  enum { kMetadata = 3 };
  reader.ReadStruct([&](int64_t field_id) {
    if (field_id != kColumns) return;
    auto next_leaf = leaves.begin();
    size_t chunk_index = 0;
    reader.ReadList([&] {
      if (next_leaf == leaves.end() || next_leaf->index != chunk_index++) return;
      Leaf& leaf = *next_leaf++;
      if (!CanOverflow(leaf)) return;
      reader.ReadStruct([&](int64_t chunk_field_id) {
        if (chunk_field_id == kMetadata) leaf.may_overflow |= !ReadIsInRange(reader, leaf);
      });
    });
  });
}

Result<std::string> ReadRange(int fd, size_t offset, size_t size, std::string_view path) {
  std::string bytes(size, '\0');
  const ssize_t count = pread(fd, bytes.data(), size, static_cast<off_t>(offset));
  if (count < 0) return MakeErrnoError(Format("Cannot read {}", path));
  if (std::cmp_not_equal(count, size))
    return MakeMalformedFileError(path, "its footer is truncated");
  return bytes;
}

}  // namespace

Result<Footer> ParseFooter(std::string_view metadata, std::string_view path) {
  enum { kSchema = 2, kRowCount, kRowGroups, kCreatedBy = 6 };
  ThriftReader reader(metadata);
  Footer footer;
  bool is_from_duckdb = false;
  reader.ReadStruct([&](int64_t field_id) {
    if (field_id == kSchema) {
      const std::string_view start = reader.remaining();
      footer.leaves = ReadSchema(reader);
      footer.schema_bytes = start.substr(0, start.size() - reader.remaining().size());
    } else if (field_id == kRowCount) {
      footer.row_count = reader.ReadInteger();
    } else if (field_id == kRowGroups) {
      reader.ReadList([&] { ReadRowGroup(reader, footer.leaves); });
    } else if (field_id == kCreatedBy) {
      is_from_duckdb = reader.ReadBinary().starts_with("DuckDB");
    }
  });
  if (!reader.is_valid() || footer.schema_bytes.empty()) {
    return MakeMalformedFileError(path, "its footer is corrupt");
  }
  for (Leaf& leaf : footer.leaves) {
    if (leaf.annotation == Annotation::kDecimal &&
        (leaf.scale < 0 || leaf.scale > kMaxDecimalScale)) {
      return MakeMalformedFileError(
          path, Format("a decimal's scale is {}, outside 0 to {}", leaf.scale, kMaxDecimalScale));
    }
    if (!is_from_duckdb || !CanOverflow(leaf)) continue;
    leaf.has_infinities = true;
    leaf.may_overflow = false;
  }
  return footer;
}

Result<Footer> ReadFooter(int fd, std::string_view path) {
  constexpr size_t kMagicSize = 4;
  constexpr size_t kTrailerSize = sizeof(uint32_t) + kMagicSize;
  struct stat status{};
  if (fstat(fd, &status) != 0) return MakeErrnoError(Format("Cannot read {}", path));
  const auto file_size = static_cast<size_t>(status.st_size);
  if (file_size < kMagicSize + kTrailerSize)
    return MakeMalformedFileError(path, Format("its size of {} bytes is below the minimum of {}",
                                               file_size, kMagicSize + kTrailerSize));
  const size_t trailer_offset = file_size - kTrailerSize;
  const std::string trailer = TRY(ReadRange(fd, trailer_offset, kTrailerSize, path));
  if (trailer.ends_with("PARE")) {
    return MakeMalformedFileError(path, "it is encrypted, and needs the option encryption_config");
  }
  if (!trailer.ends_with("PAR1")) return MakeMalformedFileError(path, "it does not end with PAR1");
  uint32_t footer_size = 0;
  std::memcpy(&footer_size, trailer.data(), sizeof footer_size);
  if (footer_size > trailer_offset - kMagicSize) {
    return MakeMalformedFileError(
        path, Format("its footer length {} exceeds the {} bytes available", footer_size,
                     trailer_offset - kMagicSize));
  }
  return ParseFooter(TRY(ReadRange(fd, trailer_offset - footer_size, footer_size, path)), path);
}

}  // namespace penstock::parquet_files

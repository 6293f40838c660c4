#pragma once

#include <functional>
#include <span>
#include <string>

#include "formats/parquet/leaf_value.h"
#include "formats/parquet/schema.h"

namespace penstock::parquet_files {

// One field in the files that share one schema.
struct FieldSource {
  size_t schema_index = 0;
  const SchemaField* field = nullptr;
};

// Returns the profile of a primitive field over all of its files, which may require reading them.
using GetProfile = std::function<Result<LeafProfile>(const FieldSource&)>;

enum class TypeFamily {
  kNumber,
  kTimestamp,  // Includes DATE.
  kTimestampUtc,
  kTime,
  kTimeUtc,
  kText,
  kBlob,
  kList,
  kMap,
  kStruct,
  kOther,  // A type that converts to no other: BOOLEAN, UUID, INTERVAL, VARIANT, GEOMETRY.
};

TypeFamily GetTypeFamily(const SchemaField& field);

// Returns the name of the DuckDB type that represents every value of `sources`, which are primitive
// fields of one family, or an empty string if only text does. Calls `get_profile` only if the
// declared types are insufficient.
Result<std::string> FindCommonType(std::span<const FieldSource> sources,
                                   const GetProfile& get_profile);

}  // namespace penstock::parquet_files

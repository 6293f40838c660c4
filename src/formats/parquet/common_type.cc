#include "formats/parquet/common_type.h"

#include <algorithm>
#include <bit>

#include "columnar/number.h"

namespace penstock::parquet_files {
namespace {

// A wide decimal keeps up to this many declared decimal places that its values do not need. More
// would leave too few integer digits for a sum.
constexpr int64_t kMaxPaddedScale = 18;

using Sources = std::span<const FieldSource>;

bool IsDecimal(const SchemaField& field) { return field.leaf.annotation == Annotation::kDecimal; }

bool IsFloat(const SchemaField& field) {
  return !IsDecimal(field) && (field.type_id == TypeId::kFloat || field.type_id == TypeId::kDouble);
}

bool IsExactNumber(const SchemaField& field) { return !IsFloat(field); }

bool HasMatchingField(Sources sources, const auto& predicate) {
  return std::ranges::any_of(sources,
                             [&](const FieldSource& source) { return predicate(*source.field); });
}

bool HasType(Sources sources, TypeId type_id) {
  return HasMatchingField(sources,
                          [&](const SchemaField& field) { return field.type_id == type_id; });
}

Result<LeafProfile> MergeProfiles(Sources sources, const GetProfile& get_profile,
                                  bool (*is_included)(const SchemaField&) = nullptr) {
  LeafProfile merged;
  for (const FieldSource& source : sources) {
    if (!is_included || is_included(*source.field)) merged.Merge(TRY(get_profile(source)));
  }
  return merged;
}

std::string FindIntegerType(Sources sources) {
  constexpr TypeId kSigned[] = {TypeId::kInt8, TypeId::kInt16, TypeId::kInt32, TypeId::kInt64,
                                TypeId::kInt128};
  constexpr TypeId kUnsigned[] = {TypeId::kUInt8, TypeId::kUInt16, TypeId::kUInt32,
                                  TypeId::kUInt64};
  size_t signed_width = 0;
  size_t unsigned_width = 0;
  for (const FieldSource& source : sources) {
    const TypeId type_id = source.field->type_id;
    size_t& width = std::ranges::contains(kUnsigned, type_id) ? unsigned_width : signed_width;
    width = std::max(width, GetByteWidth({type_id}));
  }
  if (signed_width == 0) return FormatTypeName({kUnsigned[std::countr_zero(unsigned_width)]});
  return FormatTypeName({kSigned[std::countr_zero(std::max(signed_width, 2 * unsigned_width))]});
}

int64_t GetDeclaredIntegerDigits(const SchemaField& field) {
  if (IsDecimal(field))
    return std::clamp<int64_t>(field.leaf.precision, 1, INT32_MAX) - field.leaf.scale;
  constexpr int64_t kDigitsByWidth[] = {3, 5, 10, 20};
  return kDigitsByWidth[std::countr_zero(GetByteWidth({field.type_id}))];
}

Result<std::string> FindNumberType(Sources sources, const GetProfile& get_profile) {
  const bool has_floats = HasMatchingField(sources, IsFloat);
  const bool has_decimals = HasMatchingField(sources, IsDecimal);
  if (!has_floats && !has_decimals) return FindIntegerType(sources);
  if (!HasMatchingField(sources, IsExactNumber))
    return HasType(sources, TypeId::kDouble) ? "DOUBLE" : "FLOAT";

  int64_t declared_digits = 0;
  int64_t declared_scale = 0;
  for (const FieldSource& source : sources) {
    if (IsFloat(*source.field)) continue;
    declared_digits = std::max(declared_digits, GetDeclaredIntegerDigits(*source.field));
    if (IsDecimal(*source.field))
      declared_scale = std::max(declared_scale, source.field->leaf.scale);
  }
  if (!has_floats && declared_digits + declared_scale <= kMaxDecimalDigits) {
    return FormatTypeName(MakeDecimalType(declared_digits + declared_scale, declared_scale));
  }
  if (!has_decimals && declared_digits <= std::numeric_limits<double>::digits10) return "DOUBLE";

  LeafProfile profile = TRY(MergeProfiles(sources, get_profile, IsExactNumber));
  if (!has_decimals && profile.fits_double) return "DOUBLE";
  profile.Merge(TRY(MergeProfiles(sources, get_profile, IsFloat)));
  const int64_t max_scale = kMaxDecimalDigits - profile.integer_digits;
  if (profile.is_finite && profile.scale <= max_scale) {
    const bool keeps_declared_scale = declared_scale <= std::min(max_scale, kMaxPaddedScale);
    return FormatTypeName(MakeDecimalType(
        kMaxDecimalDigits, std::max(profile.scale, keeps_declared_scale ? declared_scale : 0)));
  }
  return has_floats && profile.fits_double ? "DOUBLE" : "";
}

Result<std::string> FindTemporalType(Sources sources, TypeFamily family,
                                     const GetProfile& get_profile) {
  const LeafProfile profile = TRY(MergeProfiles(sources, get_profile));
  if (family != TypeFamily::kTimestamp) {
    if (!profile.fits_micros) return "";
    if (family == TypeFamily::kTimestampUtc) return "TIMESTAMP WITH TIME ZONE";
    return family == TypeFamily::kTime ? "TIME" : "TIME WITH TIME ZONE";
  }
  const auto has_time = [](const SchemaField& field) {
    return field.leaf.annotation == Annotation::kTimestamp;
  };
  if (!HasMatchingField(sources, has_time)) return profile.fits_date ? "DATE" : "";
  if (profile.fits_nanos && (!profile.fits_micros || HasType(sources, TypeId::kTimestampNs))) {
    return "TIMESTAMP_NS";
  }
  return profile.fits_micros ? "TIMESTAMP" : "";
}

}  // namespace

TypeFamily GetTypeFamily(const SchemaField& field) {
  if (field.type_id == TypeId::kList) return TypeFamily::kList;
  if (field.type_id == TypeId::kMap) return TypeFamily::kMap;
  if (field.type_id == TypeId::kStruct) return TypeFamily::kStruct;
  const Leaf& leaf = field.leaf;
  if (leaf.annotation == Annotation::kTime) {
    return leaf.is_utc ? TypeFamily::kTimeUtc : TypeFamily::kTime;
  }
  if (leaf.annotation == Annotation::kDate || leaf.annotation == Annotation::kTimestamp) {
    return leaf.is_utc ? TypeFamily::kTimestampUtc : TypeFamily::kTimestamp;
  }
  if (IsDecimal(field) || IsFloat(field) || IsInteger(field.type_id)) return TypeFamily::kNumber;
  if (field.type_name == "VARCHAR" || field.type_id == TypeId::kJson) return TypeFamily::kText;
  return field.type_id == TypeId::kBlob ? TypeFamily::kBlob : TypeFamily::kOther;
}

Result<std::string> FindCommonType(Sources sources, const GetProfile& get_profile) {
  switch (const TypeFamily family = GetTypeFamily(*sources.front().field)) {
    case TypeFamily::kNumber:
      return FindNumberType(sources, get_profile);
    case TypeFamily::kTimestamp:
    case TypeFamily::kTimestampUtc:
    case TypeFamily::kTime:
    case TypeFamily::kTimeUtc:
      return FindTemporalType(sources, family, get_profile);
    case TypeFamily::kText:
      return "VARCHAR";
    default:
      return "";
  }
}

}  // namespace penstock::parquet_files

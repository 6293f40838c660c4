#include "connectors/pg/types.h"

#include <algorithm>
#include <utility>

#include "columnar/number.h"

namespace penstock::connectors::pg {
namespace {

using enum Kind;

constexpr uint32_t kMoneyOid = 790;
constexpr int kMaxNesting = 32;
constexpr int kHeaderBytes = 4;  // Added to every typmod of a length or a precision.

struct BuiltIn {
  uint32_t oid;
  uint32_t array_oid;
  Kind kind;
};

constexpr BuiltIn kBuiltIns[] = {
    {16, 1000, kBoolean},       {17, 1001, kBytea},        {18, 1002, kPrintedText},
    {19, 1003, kText},          {20, 1016, kInt64},        {21, 1005, kInt16},
    {23, 1007, kInt32},         {25, 1009, kText},         {26, 1028, kOid},
    {114, 199, kJson},          {142, 143, kPrintedText},  {700, 1021, kFloat},
    {701, 1022, kDouble},       {1042, 1014, kPaddedText}, {1043, 1015, kText},
    {1082, 1182, kDate},        {1083, 1183, kTime},       {1114, 1115, kTimestamp},
    {1184, 1185, kTimestampTz}, {1186, 1187, kInterval},   {1700, 1231, kNumeric},
    {2278, 2278, kText},        {2950, 2951, kUuid},       {3802, 3807, kJsonb},
};

Type GetNumericType(int modifier) {
  if (modifier < kHeaderBytes) return {TypeId::kNumeric};
  const int precision = (modifier - kHeaderBytes) >> 16;
  // A negative scale decodes as a large scale here, so its column type is inferred from the values.
  const int scale = (modifier - kHeaderBytes) & 0x7FF;
  const bool is_valid_decimal =
      precision >= 1 && precision <= kMaxDecimalDigits && scale <= precision;
  return is_valid_decimal ? MakeDecimalType(precision, scale) : Type{TypeId::kNumeric};
}

Type GetScalarType(Kind kind, int modifier) {
  switch (kind) {
    case kBoolean:
      return {TypeId::kBoolean};
    case kInt16:
      return {TypeId::kInt16};
    case kInt32:
      return {TypeId::kInt32};
    case kInt64:
      return {TypeId::kInt64};
    case kOid:
      return {TypeId::kUInt32};
    case kFloat:
      return {TypeId::kFloat};
    case kDouble:
      return {TypeId::kDouble};
    case kNumeric:
      return GetNumericType(modifier);
    case kMoney:
      return MakeDecimalType(19, std::clamp(modifier, 0, 19));
    case kDate:
      return {TypeId::kDate};
    case kTime:
      return {TypeId::kTime};
    case kTimestamp:
      return {TypeId::kTimestamp};
    case kTimestampTz:
      return {TypeId::kTimestampTz};
    case kInterval:
      return {TypeId::kInterval};
    case kUuid:
      return {TypeId::kUuid};
    case kJson:
    case kJsonb:
      return {TypeId::kJson};
    case kBytea:
      return {TypeId::kBlob};
    case kPaddedText:
    case kText:
    case kPrintedText:
    case kUnsupported:
      return {TypeId::kText};
  }
  std::unreachable();
}

}  // namespace

bool SourceType::IsUnbounded() const {
  if (is_array) return true;
  return kind == kText || kind == kPaddedText ? modifier < 0 || modifier > 1024 : kind > kText;
}

Type SourceType::GetColumnType() const {
  return is_array ? MakeListType(GetScalarType(kind, modifier)) : GetScalarType(kind, modifier);
}

std::optional<SourceType> TypeCatalog::Find(uint32_t oid, int modifier, int depth) const {
  for (const BuiltIn& type : kBuiltIns) {
    if (oid == type.oid || oid == type.array_oid) {
      return SourceType{type.kind, modifier, oid != type.oid};
    }
  }
  const auto found = entries_.find(oid);
  if (found == entries_.end()) return std::nullopt;
  const Entry& entry = found->second;
  if (oid == kMoneyOid) return SourceType{kMoney, entry.modifier};
  if (entry.base != 0 && depth < kMaxNesting) return Find(entry.base, entry.modifier, depth + 1);
  if (entry.element != 0 && depth < kMaxNesting) {
    auto element = Find(entry.element, modifier, depth + 1);
    if (!element || !std::exchange(element->is_array, true)) return element;
  }
  if (entry.category == 'E') return SourceType{kText, 64};
  return SourceType{.kind = entry.category == 'S' ? kPrintedText : kUnsupported,
                    .name = entry.name};
}

}  // namespace penstock::connectors::pg

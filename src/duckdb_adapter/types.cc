#include <array>

#include "base/format.h"
#include "duckdb_adapter/chunks.h"

namespace penstock::duck {
namespace {

// The parameterless types that map one-to-one between `TypeId` and DuckDB.
constexpr auto kPlainTypes = std::to_array<std::pair<TypeId, duckdb_type>>({
    {TypeId::kBoolean, DUCKDB_TYPE_BOOLEAN},
    {TypeId::kInt8, DUCKDB_TYPE_TINYINT},
    {TypeId::kInt16, DUCKDB_TYPE_SMALLINT},
    {TypeId::kInt32, DUCKDB_TYPE_INTEGER},
    {TypeId::kInt64, DUCKDB_TYPE_BIGINT},
    {TypeId::kUInt8, DUCKDB_TYPE_UTINYINT},
    {TypeId::kUInt16, DUCKDB_TYPE_USMALLINT},
    {TypeId::kUInt32, DUCKDB_TYPE_UINTEGER},
    {TypeId::kUInt64, DUCKDB_TYPE_UBIGINT},
    {TypeId::kInt128, DUCKDB_TYPE_HUGEINT},
    {TypeId::kFloat, DUCKDB_TYPE_FLOAT},
    {TypeId::kDouble, DUCKDB_TYPE_DOUBLE},
    {TypeId::kDate, DUCKDB_TYPE_DATE},
    {TypeId::kTime, DUCKDB_TYPE_TIME},
    {TypeId::kTimestamp, DUCKDB_TYPE_TIMESTAMP},
    {TypeId::kTimestampNs, DUCKDB_TYPE_TIMESTAMP_NS},
    {TypeId::kTimestampTz, DUCKDB_TYPE_TIMESTAMP_TZ},
    {TypeId::kInterval, DUCKDB_TYPE_INTERVAL},
    {TypeId::kUuid, DUCKDB_TYPE_UUID},
    {TypeId::kText, DUCKDB_TYPE_VARCHAR},
    {TypeId::kBlob, DUCKDB_TYPE_BLOB},
});

void AddChild(MappedType& parent, duckdb_logical_type owned_child) {
  MappedType child = MapLogicalType(LogicalType(owned_child).get());
  parent.type.children.push_back(std::move(child.type));
  parent.needs_cast |= child.needs_cast;
  if (parent.text_fallback_type.empty())
    parent.text_fallback_type = std::move(child.text_fallback_type);
}

MappedType MapNestedType(duckdb_logical_type type, duckdb_type id) {
  MappedType mapped{.type = {TypeId::kList}, .needs_cast = id == DUCKDB_TYPE_ARRAY};
  if (id == DUCKDB_TYPE_LIST) {
    AddChild(mapped, duckdb_list_type_child_type(type));
  } else if (id == DUCKDB_TYPE_ARRAY) {
    AddChild(mapped, duckdb_array_type_child_type(type));
  } else if (id == DUCKDB_TYPE_MAP) {
    mapped.type.id = TypeId::kMap;
    AddChild(mapped, duckdb_map_type_key_type(type));
    AddChild(mapped, duckdb_map_type_value_type(type));
  } else {
    mapped.type.id = TypeId::kStruct;
    for (idx_t i = 0; i < duckdb_struct_type_child_count(type); ++i) {
      const std::string name = CopyAndFreeString(duckdb_struct_type_child_name(type, i));
      mapped.type.names.push_back(name.empty() ? Format("v{}", i + 1) : name);
      AddChild(mapped, duckdb_struct_type_child_type(type, i));
    }
  }
  return mapped;
}

MappedType MapToText(std::string name) {
  return {.type = {TypeId::kText}, .needs_cast = true, .text_fallback_type = std::move(name)};
}

}  // namespace

LogicalType ToLogicalType(const Type& type) {
  std::vector<LogicalType> owned_children;
  std::vector<duckdb_logical_type> children;
  for (const Type& child : type.children) {
    children.push_back(owned_children.emplace_back(ToLogicalType(child)).get());
  }
  switch (type.id) {
    case TypeId::kDecimal:
      return LogicalType(duckdb_create_decimal_type(type.precision, type.scale));
    case TypeId::kList:
      return LogicalType(duckdb_create_list_type(children[0]));
    case TypeId::kMap:
      return LogicalType(duckdb_create_map_type(children[0], children[1]));
    case TypeId::kStruct: {
      std::vector<const char*> names;
      for (const std::string& name : type.names) names.push_back(name.c_str());
      return LogicalType(duckdb_create_struct_type(children.data(), names.data(), names.size()));
    }
    default: {
      const auto* plain = std::ranges::find_if(
          kPlainTypes, [&](const auto& pair) { return pair.first == type.id; });
      LogicalType logical_type(duckdb_create_logical_type(
          plain == kPlainTypes.end() ? DUCKDB_TYPE_VARCHAR : plain->second));
      if (type.id == TypeId::kJson) duckdb_logical_type_set_alias(logical_type.get(), "JSON");
      return logical_type;
    }
  }
}

MappedType MapLogicalType(duckdb_logical_type type) {
  const duckdb_type id = duckdb_get_type_id(type);
  if (id == DUCKDB_TYPE_VARCHAR &&
      CopyAndFreeString(duckdb_logical_type_get_alias(type)) == "JSON") {
    return {.type = {TypeId::kJson}};
  }
  for (const auto& [type_id, duckdb_id] : kPlainTypes) {
    if (duckdb_id == id) return {.type = {type_id}};
  }
  switch (id) {
    case DUCKDB_TYPE_SQLNULL:
      return {};
    case DUCKDB_TYPE_DECIMAL:
      return {.type = MakeDecimalType(duckdb_decimal_width(type), duckdb_decimal_scale(type))};
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_ARRAY:
    case DUCKDB_TYPE_MAP:
    case DUCKDB_TYPE_STRUCT:
      return MapNestedType(type, id);
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
      return {.type = {TypeId::kTimestamp}, .needs_cast = true};
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_BIGNUM:
      return {.type = {TypeId::kNumeric}, .needs_cast = true};
    case DUCKDB_TYPE_ENUM:
      return MapToText("");
    case DUCKDB_TYPE_BIT:
      return MapToText("BIT");
    case DUCKDB_TYPE_TIME_TZ:
      return MapToText("TIME WITH TIME ZONE");
    case DUCKDB_TYPE_TIME_NS:
      return MapToText("TIME_NS");
    case DUCKDB_TYPE_UNION:
      return MapToText("UNION");
    default:
      return MapToText("VARIANT or GEOMETRY");  // The C API has no type id for either.
  }
}

Batch MakeEmptyBatch(const QueryResult& rows) {
  Batch batch;
  for (idx_t i = 0; i < duckdb_column_count(rows.get()); ++i) {
    const LogicalType type(duckdb_column_logical_type(rows.get(), i));
    batch.fields.push_back(
        {duckdb_column_name(rows.get(), i), Column(MapLogicalType(type.get()).type)});
  }
  return batch;
}

}  // namespace penstock::duck

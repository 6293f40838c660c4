#include "formats/parquet/schema.h"

#include <algorithm>

#include "base/format.h"
#include "duckdb_adapter/chunks.h"

namespace penstock::parquet_files {
namespace {

// Consumes one of `leaves` for each primitive type in `type`. Returns false if there are too few.
bool BuildField(const Type& type, std::span<const Leaf>& leaves, SchemaField& field) {
  field.type_id = type.id;
  for (size_t i = 0; i < type.children.size(); ++i) {
    SchemaField& child = field.children.emplace_back(type.names.empty() ? "" : type.names[i]);
    if (!BuildField(type.children[i], leaves, child)) return false;
  }
  if (!type.children.empty()) return true;
  if (leaves.empty()) return false;
  field.leaf = leaves.front();
  leaves = leaves.subspan(1);
  if (field.leaf.annotation == Annotation::kNull) field.type_id = TypeId::kNull;
  field.type_name = FormatTypeName(type);
  return true;
}

// Type has no id for TIMETZ, VARIANT and GEOMETRY, and MapLogicalType maps them to kText.
void RestoreTypeNames(duckdb_logical_type type, SchemaField& field) {
  if (field.children.empty()) {
    const std::string name = duck::MapLogicalType(type).text_fallback_type;
    if (!name.empty()) field.type_name = name;
  }
  for (size_t i = 0; i < field.children.size(); ++i) {
    const duck::LogicalType child(field.type_id == TypeId::kList ? duckdb_list_type_child_type(type)
                                  : field.type_id == TypeId::kStruct
                                      ? duckdb_struct_type_child_type(type, i)
                                  : i == 0 ? duckdb_map_type_key_type(type)
                                           : duckdb_map_type_value_type(type));
    RestoreTypeNames(child.get(), field.children[i]);
  }
}

}  // namespace

bool MayBeMisread(const SchemaField& field) {
  if (!field.children.empty()) return std::ranges::any_of(field.children, MayBeMisread);
  const Leaf& leaf = field.leaf;
  switch (leaf.annotation) {
    case Annotation::kDecimal:
      return field.type_id != TypeId::kDecimal;
    case Annotation::kDate:
    case Annotation::kTime:
    case Annotation::kTimestamp:
      // DuckDB truncates nanoseconds to microseconds in every type but TIMESTAMP_NS.
      return leaf.may_overflow ||
             (leaf.nanos_per_tick == 1 && field.type_id != TypeId::kTimestampNs);
    default:
      return false;
  }
}

Result<Schema> BuildSchema(duckdb_prepared_statement select_all, const Footer& footer,
                           std::string_view path) {
  Schema schema;
  std::span<const Leaf> leaves = footer.leaves;
  for (idx_t i = 0; i < duckdb_prepared_statement_column_count(select_all); ++i) {
    const duck::LogicalType type(duckdb_prepared_statement_column_logical_type(select_all, i));
    SchemaField& column = schema.emplace_back(
        duck::CopyAndFreeString(duckdb_prepared_statement_column_name(select_all, i)));
    const auto end =
        std::ranges::find_if(leaves, [&](const Leaf& leaf) { return leaf.column_index != i; });
    std::span<const Leaf> column_leaves(leaves.begin(), end);
    leaves = {end, leaves.end()};
    if (!BuildField(duck::MapLogicalType(type.get()).type, column_leaves, column) ||
        !column_leaves.empty()) {
      return MakeError(
          code::kInvalidInput,
          Format("Column \"{}\" of {} has a nested layout that cannot be read exactly.",
                 column.name, path));
    }
    RestoreTypeNames(type.get(), column);
  }
  return schema;
}

}  // namespace penstock::parquet_files

#include "results/result_schema.h"

#include "base/format.h"
#include "base/json.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr size_t kMaxColumns = 10'000;

// DuckDB requires a column name to be valid UTF-8, and truncates it at the first NUL.
std::string SanitizeColumnName(const std::string& name) {
  if (!IsUtf8(name)) return PercentEncode(name);
  return name.contains('\0') ? EscapeControlCharacters(name) : name;
}

}  // namespace

Json ResultSchema::ToJson() const {
  Json columns = Json::array();
  for (size_t i = 0; i < names.size(); ++i) {
    Json& column = columns.emplace_back(MakeObjectWithCapacity(2));
    column["name"] = names[i];
    column["type"] = FormatTypeName(types[i]);
  }
  return columns;
}

std::vector<Type> GetColumnTypes(const Batch& batch) {
  std::vector<Type> types;
  for (const Field& field : batch.fields) types.push_back(field.column.type());
  return types;
}

void SwapRows(Batch& source, Batch& destination) {
  for (size_t i = 0; i < source.fields.size(); ++i) {
    std::swap(source.fields[i].column, destination.fields[i].column);
    destination.fields[i].formatter = source.fields[i].formatter;
  }
}

Result<> ResultSchemaBuilder::AddBatch(const Batch& batch) {
  if (schema_.names.empty()) {
    if (batch.fields.size() > kMaxColumns) {
      return MakeError(
          code::kLimitExceeded,
          Format("The result has {} columns; the limit is {}.", batch.fields.size(), kMaxColumns),
          {"Select fewer columns."});
    }
    for (const Field& field : batch.fields) schema_.names.push_back(SanitizeColumnName(field.name));
    schema_.warnings = MakeNamesUnique(schema_.names);
  }
  if (batch.fields.size() != schema_.names.size()) {
    return MakeError(code::kQueryFailed,
                     Format("The source changed its column count from {} to {} within one result.",
                            schema_.names.size(), batch.fields.size()));
  }
  schema_.types = GetColumnTypes(batch);
  for (ColumnPath path = {0}; path[0] < batch.fields.size(); ++path[0]) {
    UpdateNumericRanges(batch.fields[path[0]].column, path);
  }
  return {};
}

void ResultSchemaBuilder::UpdateNumericRanges(const Column& column, ColumnPath& path) {
  if (column.type().id == TypeId::kNumeric) ranges_[path].Add(column);
  for (size_t i = 0; i < column.type().children.size(); ++i) {
    path.push_back(i);
    UpdateNumericRanges(column.child(i), path);
    path.pop_back();
  }
}

bool ResultSchemaBuilder::UnifyBatch(Batch& batch) {
  for (ColumnPath path = {0}; path[0] < batch.fields.size(); ++path[0]) {
    Field& field = batch.fields[path[0]];
    Type& type = schema_.types[path[0]];
    if (field.column.type() == type) continue;
    if (!WidenField(field, type)) {
      type = {type.id == TypeId::kText ? TypeId::kBlob : TypeId::kText};
      schema_.warnings.push_back(Format(
          "No single type represents every value of column \"{}\" exactly, so it is stored as {}.",
          schema_.names[path[0]], type.id == TypeId::kText ? "text" : "binary"));
      return false;
    }
    UpdateNumericRanges(field.column, path);
  }
  return true;
}

void ResultSchemaBuilder::FinalizeType(Type& type, ColumnPath& path,
                                       bool& has_text_fallback) const {
  if (type.id == TypeId::kNull) type.id = TypeId::kText;
  if (type.id == TypeId::kNumeric) {
    const auto range = ranges_.find(path);
    type = (range == ranges_.end() ? NumericRange() : range->second).InferType();
    has_text_fallback |= type.id == TypeId::kText;
  }
  for (size_t i = 0; i < type.children.size(); ++i) {
    path.push_back(i);
    FinalizeType(type.children[i], path, has_text_fallback);
    path.pop_back();
  }
}

Result<ResultSchema> ResultSchemaBuilder::FinalizeSchema() const {
  if (schema_.names.empty()) {
    return MakeError(code::kQueryFailed, "The result has no columns.",
                     {"Select at least one column."});
  }
  ResultSchema schema = schema_;
  for (ColumnPath path = {0}; path[0] < schema.types.size(); ++path[0]) {
    bool has_text_fallback = false;
    FinalizeType(schema.types[path[0]], path, has_text_fallback);
    if (has_text_fallback) {
      schema.warnings.push_back(Format(
          "Column \"{}\" has numbers that no DECIMAL represents exactly, so it is stored as text.",
          schema.names[path[0]]));
    }
  }
  return schema;
}

}  // namespace penstock

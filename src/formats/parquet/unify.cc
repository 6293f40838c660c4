#include "formats/parquet/unify.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "base/text.h"

namespace penstock::parquet_files {
namespace {

using Inputs = std::vector<FieldExpression>;
// Maps a schema index to a SQL expression. A schema with no entry has only NULLs.
using Expressions = std::map<size_t, std::string>;

const SchemaField& GetField(const FieldExpression& input) { return *input.source.field; }

std::string GetExpressionOrNull(const Expressions& expressions, const FieldExpression& input) {
  const auto entry = expressions.find(input.source.schema_index);
  return entry == expressions.end() ? "NULL" : entry->second;
}

bool HaveSameType(const SchemaField& a, const SchemaField& b) {
  return a.type_id == b.type_id && a.type_name == b.type_name &&
         std::ranges::equal(a.children, b.children, [](const auto& child_a, const auto& child_b) {
           return child_a.name == child_b.name && HaveSameType(child_a, child_b);
         });
}

bool NeedsNoConversion(const Inputs& inputs) {
  return std::ranges::all_of(inputs, [&](const FieldExpression& input) {
    return HaveSameType(GetField(input), GetField(inputs[0])) && !MayBeMisread(GetField(input));
  });
}

bool HaveSameTypeFamily(const Inputs& inputs) {
  const TypeFamily family = GetTypeFamily(GetField(inputs[0]));
  return std::ranges::all_of(inputs, [&](const FieldExpression& input) {
    return GetTypeFamily(GetField(input)) == family &&
           (family != TypeFamily::kOther || HaveSameType(GetField(input), GetField(inputs[0])));
  });
}

FieldExpression GetChild(const FieldExpression& parent, size_t child_index) {
  const SchemaField& field = GetField(parent);
  const FieldSource source = {parent.source.schema_index, &field.children[child_index]};
  if (field.type_id == TypeId::kStruct) {
    return {source,
            Format("struct_extract({}, {})", parent.sql, QuoteByDoubling(source.field->name, '\'')),
            parent.depth};
  }
  std::string sql = Format("penstock_element_{}", parent.depth);
  if (field.type_id == TypeId::kMap) sql += child_index == 0 ? "['key']" : "['value']";
  return {source, sql, parent.depth + 1};
}

// Rebuilds `parent` from `children`, which use GetChild's expressions. `names` is for a struct.
std::string BuildNestedExpression(const FieldExpression& parent,
                                  const std::vector<std::string>& names,
                                  const std::vector<std::string>& children) {
  const SchemaField& field = GetField(parent);
  bool is_unchanged = children.size() == field.children.size();
  for (size_t i = 0; is_unchanged && i < children.size(); ++i) {
    is_unchanged = children[i] == GetChild(parent, i).sql && names[i] == field.children[i].name;
  }
  if (is_unchanged) return parent.sql;

  const std::string lambda =
      Format("lambda penstock_element_{0}, penstock_index_{0}", parent.depth);
  if (field.type_id == TypeId::kList) {
    return Format("list_transform({}, {}: {})", parent.sql, lambda, children[0]);
  }
  if (field.type_id == TypeId::kMap) {
    return Format(
        "map_from_entries(list_transform(map_entries({}), {}: {{'key': {}, 'value': {}}}))",
        parent.sql, lambda, children[0], children[1]);
  }
  std::vector<std::string> members;
  for (size_t i = 0; i < children.size(); ++i) {
    members.push_back(Format("{}: {}", QuoteByDoubling(names[i], '"'), children[i]));
  }
  return Format("CASE WHEN {} IS NOT NULL THEN {{{}}} END", parent.sql, JoinStrings(members, ", "));
}

// Returns a call of `kValueFunction`, which reads `input` without DuckDB's reader.
std::string BuildValueCall(const FieldExpression& input) {
  std::string arguments = Format("filename, {}, file_row_number", GetField(input).leaf.index);
  for (size_t level = 0; level < input.depth; ++level) {
    arguments += Format(", penstock_index_{}", level);
  }
  return Format("{}({})", kValueFunction, arguments);
}

std::string BuildCast(std::string_view sql, std::string_view type_name) {
  return Format("CAST({} AS {})", sql, type_name);
}

std::string ConvertPrimitiveToText(const FieldExpression& input) {
  const SchemaField& field = GetField(input);
  const TypeFamily family = GetTypeFamily(field);
  const bool is_temporal = family >= TypeFamily::kTimestamp && family <= TypeFamily::kTimeUtc;
  return is_temporal || MayBeMisread(field) ? BuildValueCall(input)
                                            : BuildCast(input.sql, "VARCHAR");
}

// Converts to text each primitive that to_json might not print exactly.
std::string PrepareForJson(const FieldExpression& input) {
  const SchemaField& field = GetField(input);
  if (field.children.empty()) {
    const bool is_integer = field.type_id >= TypeId::kBoolean && field.type_id <= TypeId::kUInt64;
    return is_integer && !MayBeMisread(field) ? input.sql : ConvertPrimitiveToText(input);
  }
  std::vector<std::string> names;
  std::vector<std::string> children;
  for (size_t i = 0; i < field.children.size(); ++i) {
    names.push_back(field.children[i].name);
    children.push_back(PrepareForJson(GetChild(input, i)));
  }
  return BuildNestedExpression(input, names, children);
}

// `type_name` is what FindCommonType returned for `input` and others.
std::string ConvertPrimitive(const FieldExpression& input, const std::string& type_name) {
  const SchemaField& field = GetField(input);
  const bool is_decimal = field.leaf.annotation == Annotation::kDecimal;
  if (MayBeMisread(field) && (is_decimal || type_name == "TIMESTAMP_NS")) {
    return BuildCast(BuildValueCall(input), type_name);
  }
  if (field.type_name == type_name) return input.sql;
  // DuckDB's direct casts between a decimal and a float round twice.
  const bool is_float = field.type_id == TypeId::kFloat || field.type_id == TypeId::kDouble;
  if (is_decimal ? type_name == "DOUBLE" : is_float && type_name != "DOUBLE") {
    return BuildCast(BuildCast(input.sql, "VARCHAR"), type_name);
  }
  return BuildCast(field.type_id == TypeId::kDate ? BuildCast(input.sql, "TIMESTAMP") : input.sql,
                   type_name);
}

// Returns the name of the type of `field` for use in a warning.
std::string DescribeType(const SchemaField& field) {
  if (field.type_id == TypeId::kList) return "LIST";
  if (field.type_id == TypeId::kMap) return "MAP";
  if (field.type_id == TypeId::kStruct) return "STRUCT";
  const Leaf& leaf = field.leaf;
  if (!MayBeMisread(field)) return field.type_name;
  if (leaf.annotation == Annotation::kDecimal) {
    return Format("DECIMAL({},{})", leaf.precision, leaf.scale);
  }
  if (leaf.physical_type == PhysicalType::kInt96) return "INT96";
  return field.type_name + (leaf.nanos_per_tick == 1 ? " in nanoseconds" : "");
}

class Unifier {
 public:
  Unifier(const GetProfile& get_profile, std::vector<std::string>& warnings)
      : get_profile_(get_profile), warnings_(warnings) {}

  // `name` is the dotted path of the field, for warnings.
  Result<Expressions> UnifyField(Inputs inputs, const std::string& name) {
    TRY(RemoveNullInputs(inputs));
    Expressions expressions;
    if (NeedsNoConversion(inputs)) {
      for (const auto& input : inputs) expressions[input.source.schema_index] = input.sql;
      return expressions;
    }
    if (!HaveSameTypeFamily(inputs)) return ConvertToText(inputs, name);
    if (!GetField(inputs[0]).children.empty()) return UnifyNested(inputs, name);

    std::vector<FieldSource> sources;
    for (const auto& input : inputs) sources.push_back(input.source);
    const std::string type_name = TRY(FindCommonType(sources, get_profile_));
    if (type_name.empty()) return ConvertToText(inputs, name);
    for (const auto& input : inputs) {
      expressions[input.source.schema_index] = ConvertPrimitive(input, type_name);
    }
    return expressions;
  }

 private:
  // A writer gives an arbitrary type to a column of NULLs, so that type must not force text.
  Result<> RemoveNullInputs(Inputs& inputs) const {
    const FieldExpression first = inputs[0];
    std::erase_if(inputs,
                  [](const auto& input) { return GetField(input).type_id == TypeId::kNull; });
    if (!inputs.empty() && !HaveSameTypeFamily(inputs)) {
      Inputs with_values;
      for (const auto& input : inputs) {
        if (!GetField(input).children.empty() || TRY(get_profile_(input.source)).has_values) {
          with_values.push_back(input);
        }
      }
      inputs = std::move(with_values);
    }
    if (inputs.empty()) inputs.push_back(first);
    return {};
  }

  Result<Expressions> UnifyNested(const Inputs& inputs, const std::string& name) {
    // A struct's fields are matched by name, and other children by index.
    std::map<std::string, size_t> index_by_name;
    std::vector<std::string> child_names;
    std::vector<Inputs> child_inputs;
    for (const auto& input : inputs) {
      const SchemaField& field = GetField(input);
      for (size_t i = 0; i < field.children.size(); ++i) {
        const std::string& child_name = field.children[i].name;
        const size_t index =
            field.type_id == TypeId::kStruct
                ? index_by_name.emplace(ToLower(child_name), child_names.size()).first->second
                : i;
        if (index == child_names.size()) {
          child_names.push_back(child_name);
          child_inputs.emplace_back();
        }
        child_inputs[index].push_back(GetChild(input, i));
      }
    }
    std::vector<Expressions> unified;
    for (size_t i = 0; i < child_names.size(); ++i) {
      const std::string path = child_names[i].empty() ? name : name + "." + child_names[i];
      unified.push_back(TRY(UnifyField(std::move(child_inputs[i]), path)));
    }
    Expressions expressions;
    for (const auto& input : inputs) {
      std::vector<std::string> children;
      for (const Expressions& child : unified)
        children.push_back(GetExpressionOrNull(child, input));
      expressions[input.source.schema_index] = BuildNestedExpression(input, child_names, children);
    }
    return expressions;
  }

  // Converts `inputs` to VARCHAR, or to BLOB if any input has bytes that are not UTF-8.
  Result<Expressions> ConvertToText(const Inputs& inputs, const std::string& name) {
    bool is_utf8 = true;
    std::vector<std::string> type_names;
    for (const auto& input : inputs) {
      if (GetField(input).type_id == TypeId::kBlob) {
        is_utf8 &= TRY(get_profile_(input.source)).is_utf8;
      }
      const std::string type_name = DescribeType(GetField(input));
      if (!ContainsString(type_names, type_name)) type_names.push_back(type_name);
    }
    warnings_.push_back(
        Format("Column \"{}\" is {} in Parquet. No DuckDB type holds all of its values exactly, so "
               "it is {}.",
               name, JoinStrings(type_names, " and "), is_utf8 ? "text" : "binary"));
    Expressions expressions;
    for (const auto& input : inputs) {
      std::string& sql = expressions[input.source.schema_index];
      if (GetField(input).type_id == TypeId::kBlob) {
        sql = is_utf8 ? Format("decode({})", input.sql) : input.sql;
        continue;
      }
      sql = GetField(input).children.empty()
                ? ConvertPrimitiveToText(input)
                : BuildCast(Format("to_json({})", PrepareForJson(input)), "VARCHAR");
      if (!is_utf8) sql = Format("encode({})", sql);
    }
    return expressions;
  }

  const GetProfile& get_profile_;
  std::vector<std::string>& warnings_;
};

}  // namespace

Result<UnifiedColumn> UnifyColumn(const Inputs& inputs, const GetProfile& get_profile) {
  UnifiedColumn column;
  const Expressions expressions =
      TRY(Unifier(get_profile, column.warnings).UnifyField(inputs, GetField(inputs[0]).name));
  for (const auto& input : inputs)
    column.expressions.push_back(GetExpressionOrNull(expressions, input));
  return column;
}

}  // namespace penstock::parquet_files

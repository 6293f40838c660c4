#include "connectors/salesforce/columns.h"

#include <algorithm>
#include <ranges>

#include "base/format.h"
#include "base/text.h"

namespace penstock::connectors::salesforce {
namespace {

using http_client::WireType;

// Salesforce appends "Z" to a time of day, although it has no time zone.
bool DecodeTime(std::string_view wire_text, std::string& out) {
  out += wire_text.substr(0, wire_text.find('Z'));
  return true;
}

WireType GetFieldWireType(std::string_view type) {
  if (type == "boolean") return WireType::MakeScalar(TypeId::kBoolean);
  if (type == "int" || type == "long") return WireType::MakeScalar(TypeId::kInt64);
  // A stored value may have more decimal places than its field declares.
  if (type == "double" || type == "currency" || type == "percent") {
    return WireType::MakeScalar(TypeId::kNumeric);
  }
  if (type == "date") return WireType::MakeScalar(TypeId::kDate);
  if (type == "datetime") return WireType::MakeScalar(TypeId::kTimestampTz);
  if (type == "time") return WireType::MakeScalar(TypeId::kTime, DecodeTime);
  return WireType::MakeScalar(type == "address" || type == "location" ? TypeId::kJson
                                                                      : TypeId::kText);
}

WireType GetFunctionWireType(std::string_view function, std::string_view field_type) {
  if (function == "min" || function == "max") return GetFieldWireType(field_type);
  if (function == "tolabel" || function == "format") return WireType::MakeScalar(TypeId::kText);
  if (function == "typeof") return WireType::MakeScalar(TypeId::kJson);
  if (function == "day_only") return WireType::MakeScalar(TypeId::kDate);
  if (function == "sum" || function == "avg" || function == "convertcurrency") {
    return WireType::MakeScalar(TypeId::kNumeric);
  }
  // The remaining functions return a count, a date part or a distance.
  return {.type = {TypeId::kInt64}, .wider_type = Type{TypeId::kNumeric}};
}

// These functions return the value under the field's name. Any other returns it as "exprN".
bool PreservesFieldName(const std::string& function) {
  return function == "tolabel" || function == "format" || function == "convertcurrency" ||
         function == "typeof";
}

// Returns `path` as it appears in a record: with aliases expanded and without the object's name.
std::vector<std::string> ResolveRecordPath(std::vector<std::string> path, const Select& select,
                                           const std::string& object_name) {
  const auto has_prefix = [&](const std::string& name) {
    return path.size() > 1 && EqualsIgnoringCase(path.front(), name);
  };
  // An alias may expand to a path that begins with an earlier alias.
  for (const Alias& alias : std::views::reverse(select.aliases)) {
    if (!has_prefix(alias.name)) continue;
    path.erase(path.begin());
    path.insert(path.begin(), alias.path.begin(), alias.path.end());
    if (alias.path.empty()) return path;
  }
  if (has_prefix(select.object) || has_prefix(object_name)) path.erase(path.begin());
  return path;
}

// Corrects the letter case of `path`, and returns the field's type, or "" if the field is unknown.
Result<std::string> ResolveFieldType(Org& org, const Object* object, std::vector<std::string>& path,
                                     const Context& context) {
  for (std::string& part : path) {
    const bool is_last = &part == &path.back();
    const auto field = std::ranges::find_if(object->fields, [&](const ObjectField& candidate) {
      return EqualsIgnoringCase(is_last ? candidate.column.name : candidate.relationship, part);
    });
    if (field == object->fields.end()) break;
    part = is_last ? field->column.name : field->relationship;
    if (is_last) return field->type;
    // A polymorphic relationship exposes the fields of the object "Name".
    object =
        TRY(org.FindObject(field->parents.size() == 1 ? field->parents.front() : "Name", context));
  }
  return "";
}

Result<OutputColumn> ResolveSubqueryColumn(Org& org, const Object& parent, const Select& subquery,
                                           const Context& context) {
  const auto child = parent.children.find(ToLower(subquery.object));
  OutputColumn output{.name = subquery.object, .keys = {subquery.object}};
  output.children = TRY(ResolveOutputColumns(
      org, subquery, child == parent.children.end() ? subquery.object : child->second, context));
  std::vector<std::string> names;
  std::vector<WireType> parts;
  for (const OutputColumn& part : output.children) {
    names.push_back(part.name);
    parts.push_back(part.wire_type);
  }
  output.wire_type = WireType::MakeList(WireType::MakeStruct(std::move(names), std::move(parts)));
  return output;
}

void AddFieldGroup(const Object& object, const std::string& group,
                   std::vector<OutputColumn>& outputs) {
  for (const ObjectField& field : object.fields) {
    if (group != "all" && field.is_custom != (group == "custom")) continue;
    outputs.push_back({field.column.name, {field.column.name}, GetFieldWireType(field.type)});
  }
}

}  // namespace

Result<std::vector<OutputColumn>> ResolveOutputColumns(Org& org, const Select& select,
                                                       const std::string& object_name,
                                                       const Context& context) {
  const Object* object = TRY(org.FindObject(object_name, context));
  std::vector<OutputColumn> outputs;
  int expression_count = 0;
  for (const Selection& item : select.items) {
    if (item.subquery) {
      outputs.push_back(TRY(ResolveSubqueryColumn(org, *object, *item.subquery, context)));
      continue;
    }
    std::vector<std::string> path = ResolveRecordPath(item.path, select, object_name);
    if (path.empty()) continue;
    if (ContainsString(item.functions, "fields")) {
      AddFieldGroup(*object, ToLower(path.front()), outputs);
      continue;
    }
    const std::string type = TRY(ResolveFieldType(org, object, path, context));
    OutputColumn output{.name = JoinStrings(path, "."),
                        .keys = select.is_grouped ? std::vector{path.back()} : path,
                        .wire_type = item.functions.empty()
                                         ? GetFieldWireType(type)
                                         : GetFunctionWireType(item.functions.front(), type)};
    if (!item.alias.empty() || !std::ranges::all_of(item.functions, PreservesFieldName)) {
      output.name = item.alias.empty() ? Format("expr{}", expression_count++) : item.alias;
      // An aliased parent field remains nested in the parent record, unless the query is grouped.
      const bool is_nested_in_parent = std::ranges::all_of(item.functions, PreservesFieldName);
      if (!is_nested_in_parent) output.keys.resize(1);
      output.keys.back() = output.name;
    }
    outputs.push_back(std::move(output));
  }
  return outputs;
}

}  // namespace penstock::connectors::salesforce

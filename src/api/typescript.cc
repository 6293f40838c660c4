#include "api/typescript.h"

#include <set>

#include "base/format.h"
#include "base/text.h"

namespace penstock::api {
namespace {

// A request's fields are optional unless `required`, and a response's unless they are always
// encoded. A struct that is used in both directions therefore gets two definitions.
enum class Direction { kRequest, kResponse };

class TypeScriptWriter {
 public:
  // Returns the TypeScript name of the struct `type`, and adds its definition on first use.
  std::string DefineStruct(const TypeInfo& type, Direction direction) {
    const bool needs_suffix = direction == Direction::kRequest && !type.name.ends_with("Request");
    std::string name = Format("{}{}", type.name, needs_suffix ? "Input" : "");
    if (definitions_.try_emplace(name).second) {
      std::set<std::string_view> keys;
      const std::string members = FormatMembers(type, direction, /*are_optional=*/false, keys);
      definitions_[name] = members.empty() ? "Record<string, never>" : "{\n" + members + "}";
    }
    return name;
  }

  std::string FormatDefinitions() const {
    std::string text;
    for (const auto& [name, body] : definitions_) {
      text += Format("export type {} = {};\n\n", name, body);
    }
    return text;
  }

 private:
  // `keys` holds the keys that are already written, since flattened structs may share a key.
  std::string FormatMembers(const TypeInfo& type, Direction direction, bool are_optional,
                            std::set<std::string_view>& keys) {
    std::string text;
    for (const Field& field : type.fields) {
      const bool is_std_optional = field.get_type().kind == TypeKind::kOptional;
      const TypeInfo& value_type = UnwrapOptional(field.get_type());
      if (field.flatten) {
        text += FormatMembers(value_type, direction, are_optional || is_std_optional, keys);
        continue;
      }
      if (!keys.insert(field.name).second) continue;
      const bool is_request = direction == Direction::kRequest;
      const bool is_optional =
          is_request ? !field.required : field.omit_empty || (is_std_optional && !field.nullable);
      // A null argument counts as absent.
      const bool is_nullable =
          is_request ? is_optional && value_type.kind != TypeKind::kJson : field.nullable;
      if (!field.help.empty()) text += Format("  /** {} */\n", ReplaceAll(field.help, "*/", "* /"));
      text += Format("  {}{}: {}{};\n", field.name, are_optional || is_optional ? "?" : "",
                     FormatType(field, value_type, direction), is_nullable ? " | null" : "");
    }
    return text;
  }

  std::string FormatType(const Field& field, const TypeInfo& type, Direction direction) {
    const auto format_element = [&] {
      return FormatType(field, type.get_element_type(), direction);
    };
    switch (type.kind) {
      case TypeKind::kBool:
        return "boolean";
      case TypeKind::kInt:
      case TypeKind::kInt64:
      case TypeKind::kUint64:
      case TypeKind::kDouble:
      case TypeKind::kDuration:
        return "number";
      case TypeKind::kString:
      case TypeKind::kEnum:
        if (field.choices.empty()) return "string";
        return Format("\"{}\"", JoinStrings(ListChoices(field), "\" | \""));
      case TypeKind::kJson:
        return "unknown";
      case TypeKind::kOptional:
        return format_element() + " | null";
      case TypeKind::kList:
        return Format("Array<{}>", format_element());
      case TypeKind::kMap:
        return Format("Record<string, {}>", format_element());
      case TypeKind::kStruct:
        return DefineStruct(type, direction);
    }
    std::unreachable();
  }

  std::map<std::string, std::string> definitions_;
};

}  // namespace

std::string GenerateTypeScript(std::span<const OperationInfo> operations) {
  TypeScriptWriter writer;
  std::string entries;
  for (const OperationInfo& operation : operations) {
    entries += Format("  \"{}\": {{ request: {}; response: {} }};\n", operation.spec.name,
                      writer.DefineStruct(operation.get_request_type(), Direction::kRequest),
                      writer.DefineStruct(operation.get_response_type(), Direction::kResponse));
  }
  return Format(
      "// Generated from the declarations in src/api. Do not edit.\n\n"
      "{}export type Operations = {{\n{}}};\n",
      writer.FormatDefinitions(), entries);
}

}  // namespace penstock::api

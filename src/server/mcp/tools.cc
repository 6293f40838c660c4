#include "server/mcp/tools.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"

namespace penstock::mcp {
namespace {

Tool DeriveTool(const api::OperationInfo& operation) {
  Tool tool{.spec = operation.spec.tool, .operation = operation.spec.name};
  for (api::Field& field : api::ListLeafFields(operation.get_request_type())) {
    if (field.hide_from_tool) continue;
    if (field.name == "operation" && !field.choices.empty()) {
      tool.operation_choices = api::ListChoices(field);
      continue;
    }
    if (field.tool_name.empty()) field.tool_name = field.name;
    if (field.tool_help.empty()) field.tool_help = field.help;
    tool.parameters.push_back(field);
  }
  if (!tool.spec.redirect.choice.empty()) {
    tool.operation_choices.emplace(tool.operation_choices.begin(), tool.spec.redirect.choice);
  }
  return tool;
}

const std::vector<Tool>& GetTools() {
  static const std::vector<Tool> kTools = [] {
    std::vector<Tool> tools;
    for (const api::OperationInfo& operation : api::ListOperations()) {
      if (!operation.spec.tool.name.empty()) tools.push_back(DeriveTool(operation));
    }
    std::ranges::sort(tools, {}, [](const Tool& tool) {
      return std::pair(tool.spec.sort_order, tool.spec.name);
    });
    return tools;
  }();
  return kTools;
}

std::string_view GetJsonSchemaType(const api::Field& field) {
  using enum api::TypeKind;
  switch (api::UnwrapOptional(field.get_type()).kind) {
    case kBool:
      return "boolean";
    case kInt:
    case kInt64:
    case kUint64:
      return "integer";
    case kDouble:
    case kDuration:
      return "number";
    case kString:
    case kEnum:
      return "string";
    case kList:
      return "array";
    default:
      return field.tool_type.empty() ? "object" : field.tool_type;
  }
}

// The schema is flat, with one type per property, because some hosts drop a tool with a more
// complex schema.
Json BuildInputSchema(const Tool& tool) {
  Json properties = Json::object();
  std::vector<std::string> required;
  if (!tool.operation_choices.empty()) {
    properties["operation"] = {{"type", "string"}, {"enum", tool.operation_choices}};
    required.emplace_back("operation");
  }
  for (const api::Field& parameter : tool.parameters) {
    Json& property = properties[std::string(parameter.tool_name)];
    const std::string_view type = GetJsonSchemaType(parameter);
    property["type"] = type;
    if (type == "array") property["items"] = Json::object();
    if (type == "string" && !parameter.choices.empty()) {
      property["enum"] = api::ListChoices(parameter);
    }
    if (!parameter.tool_help.empty()) property["description"] = parameter.tool_help;
    if (parameter.required) required.emplace_back(parameter.tool_name);
  }
  Json schema = {{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = required;
  return schema;
}

Json BuildAnnotations(api::ToolEffect effect) {
  using enum api::ToolEffect;
  return {{"readOnlyHint", effect == kReadsWorkspace || effect == kReadsSources},
          {"destructiveHint", effect == kDestructive || effect == kUnrestricted},
          {"idempotentHint", effect != kUnrestricted},
          {"openWorldHint", effect != kReadsWorkspace && effect != kDestructive}};
}

std::unexpected<Error> MakeUnknownArgumentError(const Tool& tool, std::string_view name) {
  std::vector<std::string> parameter_names;
  for (const api::Field& parameter : tool.parameters) {
    parameter_names.emplace_back(parameter.tool_name);
  }
  return MakeError(
      code::kUsage,
      Format("The tool {} has no argument `{}`.", tool.spec.name, TruncateUtf8(name, 100)),
      {parameter_names.empty() ? "Pass no arguments."
                               : "Use: " + JoinStrings(parameter_names, ", ") + "."});
}

}  // namespace

const Tool* FindTool(std::string_view name) {
  for (const Tool& tool : GetTools()) {
    if (tool.spec.name == name) return &tool;
  }
  return nullptr;
}

const std::string& GetToolListJson() {
  static const std::string kList = [] {
    Json list = Json::array();
    for (const Tool& tool : GetTools()) {
      list.push_back({{"name", tool.spec.name},
                      {"description", tool.spec.description},
                      {"inputSchema", BuildInputSchema(tool)},
                      {"annotations", BuildAnnotations(tool.spec.effect)}});
    }
    return SerializeJson(list);
  }();
  return kList;
}

Result<OperationCall> ConvertToOperationCall(const Tool& tool, Json& arguments) {
  OperationCall call{.operation = tool.operation,
                     .arguments = MakeObjectWithCapacity(arguments.size())};
  const bool has_choices = !tool.operation_choices.empty();
  if (has_choices) {
    const std::string choice = GetString(arguments, "operation");
    if (!ContainsString(tool.operation_choices, choice)) {
      return MakeError(code::kUsage, Format("`operation` must be one of: {}.",
                                            JoinStrings(tool.operation_choices, ", ")));
    }
    if (choice == tool.spec.redirect.choice) call.operation = tool.spec.redirect.operation;
    call.arguments["operation"] = choice;
  }
  const auto is_parameter = [&](const std::string& name) {
    return name != "context" && !(name == "operation" && has_choices);
  };
  auto& members = arguments.get_ref<Json::object_t&>();
  for (const auto& [name, value] : members) {
    // An unknown argument is an error, because ignoring a misspelt one would change the result.
    if (is_parameter(name) &&
        !std::ranges::contains(tool.parameters, name, &api::Field::tool_name)) {
      return MakeUnknownArgumentError(tool, name);
    }
  }
  for (const api::Field& parameter : tool.parameters) {
    if (const auto it = members.find(parameter.tool_name); it != members.end()) {
      call.arguments[std::string(parameter.name)] = std::move(it->second);
    }
  }
  return call;
}

}  // namespace penstock::mcp

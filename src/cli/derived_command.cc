#include "cli/derived_command.h"

#include <algorithm>

#include "base/text.h"
#include "cli/render.h"

namespace penstock {
namespace {

OptionKind GetOptionKind(const api::Field& field, bool has_value_name) {
  using enum api::TypeKind;
  switch (api::UnwrapOptional(field.get_type()).kind) {
    case kBool:
      return has_value_name ? OptionKind::kOnOff : OptionKind::kFlag;
    case kInt:
    case kInt64:
    case kUint64:
      return OptionKind::kInteger;
    case kDouble:
    case kDuration:
      return OptionKind::kNumber;
    case kList:
      return OptionKind::kList;
    default:
      return field.is_host_path ? OptionKind::kHostPath : OptionKind::kText;
  }
}

Option DeriveOption(const api::Field& field) {
  const size_t separator_index = field.option.find(' ');
  const bool has_value_name = separator_index != std::string_view::npos;
  return {.name = std::string(field.option.substr(0, separator_index)),
          .help = std::string(field.help),
          .kind = GetOptionKind(field, has_value_name),
          .required = field.required || field.cli_required,
          .value_name = std::string(has_value_name ? field.option.substr(separator_index + 1) : ""),
          .argument = std::string(field.name)};
}

}  // namespace

Program GetProgram(const api::OperationSpec& operation) {
  return operation.role == api::RequiredRole::kAgent ? Program::kConnection : Program::kPenstock;
}

Command DeriveCommand(const api::OperationInfo& operation) {
  const api::CommandSpec& spec = operation.spec.command;
  Command command{.program = GetProgram(operation.spec),
                  .name = ReplaceAll(operation.spec.name, ".", " "),
                  .summary = std::string(spec.summary),
                  .description = std::string(spec.description),
                  .render = RenderFields};
  for (const api::Field& field : api::ListLeafFields(operation.get_request_type())) {
    if (!field.option.empty()) command.options.push_back(DeriveOption(field));
  }
  for (const std::string_view example : spec.examples) {
    if (!example.empty()) command.examples.emplace_back(example);
  }
  return command;
}

std::string RenderFields(const Json& envelope) {
  if (envelope.contains("message")) return EscapeLines(GetString(envelope, "message"));
  std::vector<std::string> keys;
  for (const auto& [key, value] : envelope.get_ref<const Json::object_t&>()) {
    // PrintEnvelope prints the last two to stderr.
    if (key != "success" && key != "operation" && key != "warnings" && key != "next_actions") {
      keys.push_back(key);
    }
  }
  return FormatDetails(envelope, keys);
}

void InsertOptions(Command& command, std::string_view next_option, std::vector<Option> options) {
  command.options.insert(std::ranges::find(command.options, next_option, &Option::name),
                         std::move_iterator(options.begin()), std::move_iterator(options.end()));
}

}  // namespace penstock

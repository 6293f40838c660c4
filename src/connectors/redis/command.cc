#include "connectors/redis/command.h"

#include "base/format.h"
#include "base/text.h"
#include "sql/lexer.h"
#include "sql/placeholder.h"

namespace penstock::connectors::redis {
namespace {

constexpr size_t kMaxCommandBytes = 64 << 20;

std::unexpected<Error> MakeInvalidCommandError(std::string message) {
  return MakeError(code::kInvalidInput, std::move(message),
                   {R"(Write {"command": ["HSCAN", "user:1", "0"]}. See SYNTAX.md.)"});
}

// Consumes the escape sequence that follows a backslash from `remaining`, and returns its byte.
std::string ConsumeEscape(std::string_view& remaining) {
  const char escape_char = remaining.front();
  remaining.remove_prefix(1);
  if (const auto byte = DecodeHex(remaining.substr(0, 2));
      escape_char == 'x' && byte && byte->size() == 1) {
    remaining.remove_prefix(2);
    return *byte;
  }
  const size_t escape_index = std::string_view("nrtba").find(escape_char);
  return {escape_index == std::string_view::npos ? escape_char : "\n\r\t\b\a"[escape_index]};
}

Result<std::string> ConsumeArgument(std::string_view& remaining) {
  std::string argument;
  char quote = 0;
  while (!remaining.empty() && (quote != 0 || !IsSpace(remaining.front()))) {
    const size_t placeholder = sql::GetPlaceholderLength(remaining);
    const std::string_view token = remaining.substr(0, std::max<size_t>(placeholder, 1));
    const char c = token.front();
    remaining.remove_prefix(token.size());
    if (quote == 0 ? c == '"' || c == '\'' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (c == '\\' && !remaining.empty() &&
               (quote == '"' || (quote != 0 && remaining[0] == quote))) {
      argument += ConsumeEscape(remaining);
    } else {
      argument += token;
    }
  }
  if (quote != 0) return MakeInvalidCommandError("The command has an unterminated quote.");
  return argument;
}

Result<Json> SplitArguments(std::string_view text) {
  Json arguments = Json::array();
  for (text = TrimWhitespace(text); !text.empty();) {
    if (text.front() == '\n' || text.front() == '\r') {
      return MakeError(
          code::kReadOnlyViolation,
          "The text has a second command after a line break; the limit is one command.",
          {"Send one command, on one line."});
    }
    if (IsSpace(text.front())) {
      text.remove_prefix(1);
    } else {
      arguments.push_back(TRY(ConsumeArgument(text)));
    }
  }
  return arguments;
}

Result<std::string> ConvertToBytes(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number() || IsRawJson(value)) return SerializeJson(value);
  if (const Json& hex = GetMember(value, "$bytes"); hex.is_string()) {
    if (auto bytes = DecodeHex(hex.get<std::string>())) return *std::move(bytes);
  }
  return MakeInvalidCommandError(
      R"(An argument must be a string, a number or {"$bytes": "<hex>"}.)");
}

class CommandBuilder {
 public:
  explicit CommandBuilder(Json params) : params_(std::move(params)) {}

  Result<> AddArgument(const Json& argument) {
    command.emplace_back();
    if (!argument.is_string()) return AppendToArgument(TRY(ConvertToBytes(argument)));
    const std::string_view text = argument.get_ref<const std::string&>();
    std::string_view remaining = text;
    for (std::string_view placeholder; !(placeholder = sql::FindPlaceholder(remaining)).empty();) {
      const Json& value = *TRY(FindParameter(sql::GetPlaceholderName(placeholder)));
      if (value.is_array() && placeholder.size() == text.size()) return ExpandList(value);
      TRY(AppendToArgument({remaining.begin(), placeholder.begin()}));
      TRY(AppendToArgument(TRY(ConvertToBytes(value))));
      remaining = {placeholder.end(), remaining.end()};
    }
    return AppendToArgument(remaining);
  }

  Command command;

 private:
  Result<const Json*> FindParameter(std::string_view name) const {
    if (const Json& value = GetMember(params_, name); !value.is_null()) return &value;
    return MakeError(code::kInvalidInput,
                     Format("The command requires the parameter \"{}\", which is missing.", name),
                     {Format("Pass it: --params-json '{{\"{}\": ...}}'", name)});
  }

  // Replaces the current argument with one argument for each element of `list`.
  Result<> ExpandList(const Json& list) {
    command.pop_back();
    for (const Json& element : list) {
      command.emplace_back();
      TRY(AppendToArgument(TRY(ConvertToBytes(element))));
      bytes_ += sizeof(std::string);
    }
    return {};
  }

  Result<> AppendToArgument(std::string_view bytes) {
    bytes_ += bytes.size();
    if (bytes_ > kMaxCommandBytes) {
      return MakeError(
          code::kLimitExceeded,
          Format("The command exceeds the size limit of {}.", FormatByteSize(kMaxCommandBytes)),
          {"Request fewer keys in each command."});
    }
    command.back() += bytes;
    return {};
  }

  Json params_;
  size_t bytes_ = 0;
};

}  // namespace

Result<Command> BuildCommand(const QueryRequest& request) {
  Json arguments =
      request.operation.is_null() ? Json(request.text) : GetMember(request.operation, "command");
  if (arguments.is_string()) arguments = TRY(SplitArguments(arguments.get<std::string>()));
  if (!arguments.is_array())
    return MakeInvalidCommandError("The query file has no \"command\" list.");

  Json params = Json::object();
  for (const Json* input_params : {&GetMember(request.operation, "params"), &request.params}) {
    if (input_params->is_object()) {
      params.update(*input_params);
    } else if (!input_params->empty()) {
      return MakeInvalidCommandError(
          "Redis parameters must be a JSON object, with keys for the {{ name }} placeholders.");
    }
  }
  CommandBuilder builder(std::move(params));
  for (const Json& argument : arguments) TRY(builder.AddArgument(argument));
  if (builder.command.empty()) return MakeInvalidCommandError("The command is empty.");
  builder.command.front() = ToUpper(builder.command.front());
  return std::move(builder.command);
}

}  // namespace penstock::connectors::redis

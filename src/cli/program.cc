#include "cli/program.h"

#include <algorithm>
#include <csignal>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/help.h"
#include "cli/options.h"
#include "cli/render.h"
#include "ipc/envelope.h"

namespace penstock {

std::vector<Command> DeclaredCommands();

namespace {

int PrintMessage(std::string_view operation, const std::string& text, bool is_json_output) {
  return PrintEnvelope(BuildEnvelope(operation, Json{{"message", text}}), is_json_output,
                       [](const Json& envelope) { return GetString(envelope, "message"); });
}

// Returns the command whose name is the longest prefix of `tokens`, or null if none matches.
const Command* FindCommand(const std::vector<Command>& commands,
                           const std::vector<std::string>& tokens) {
  const Command* match = nullptr;
  for (const Command& command : commands) {
    const std::vector<std::string> name = SplitString(command.name, ' ');
    if (std::ranges::mismatch(name, tokens).in1 == name.end()) match = &command;
  }
  return match;
}

// Prints the version, the program help, or a usage error for `tokens` that match no command.
int HandleUnmatchedCommand(Program program, std::vector<Command> commands,
                           const std::vector<std::string>& tokens, bool is_json_output) {
  const std::string first_token = tokens.empty() ? "" : tokens.front();
  if (first_token == "--version") {
    const Json fields = {{"version", GetVersion()},
                         {"message", Format("{} {}", GetProgramName(program), GetVersion())}};
    return PrintEnvelope(BuildEnvelope("version", fields), is_json_output);
  }
  const auto is_outside_group = [&](const Command& command) {
    return !command.name.starts_with(first_token + " ");
  };
  const bool is_group = !std::ranges::all_of(commands, is_outside_group);
  if (is_group) std::erase_if(commands, is_outside_group);
  const std::string requested_command = tokens.size() > size_t{is_group} ? tokens[is_group] : "";
  if (requested_command == "--help" || requested_command == "-h")
    return PrintMessage("help", FormatProgramHelp(program, commands), is_json_output);
  if (requested_command.empty() && !is_json_output) {
    std::ignore = WriteAll(STDERR_FILENO, FormatProgramHelp(program, commands));
    return 2;
  }

  std::vector<std::string> names;
  for (const Command& command : commands) names.push_back(SplitString(command.name, ' ')[is_group]);
  std::vector<std::string> actions;
  for (const std::string& suggestion : FindSimilarNames(requested_command, names, 1))
    actions.push_back("Did you mean " + suggestion + "?");
  actions.push_back(
      Format("{} {}--help", GetProgramName(program), is_group ? first_token + " " : ""));
  const std::string message = requested_command.empty() ? "A command is required."
                              : requested_command.contains(':')
                                  ? "The first argument is not a command."
                                  : Format("\"{}\" is not a command.", requested_command);
  return PrintEnvelope(BuildEnvelope(first_token.contains(':') ? "" : first_token,
                                     MakeError(code::kUsage, message, actions)),
                       is_json_output);
}

Result<int> RunCommand(const Command& command, std::string_view operation,
                       std::vector<std::string> tokens, bool is_json_output) {
  Json arguments = TRY(ParseOptions(command, std::move(tokens)));
  if (GetBool(arguments, "help"))
    return PrintMessage("help", FormatCommandHelp(command), is_json_output);
  arguments.erase("json");
  if (command.prepare != nullptr) TRY(command.prepare(arguments));
  Client client(command.program);
  if (command.run != nullptr) {
    Invocation invocation{
        .arguments = std::move(arguments), .is_json_output = is_json_output, .client = client};
    return command.run(invocation);
  }
  const std::string reply = TRY(client.CallOperationRaw(operation, arguments));
  if (is_json_output && reply.starts_with(R"({"success":true)")) {
    return WriteAll(STDOUT_FILENO, reply + "\n") ? 0 : 1;
  }
  const Json envelope = TRY(ParseJson(reply, LongNumberMode::kKeepRaw));
  if (GetString(envelope, "error") != code::kUsage) {
    return PrintEnvelope(envelope, is_json_output, command.render);
  }
  // Replaces argument names in the broker's message (`sample_rows`) with options (--sample-rows).
  Error usage_error = UnwrapEnvelope(envelope).error();
  for (const Option& option : command.options) {
    usage_error.message =
        ReplaceAll(usage_error.message, "`" + GetArgumentName(option) + "`", GetLongName(option));
  }
  return std::unexpected(std::move(usage_error));
}

}  // namespace

std::vector<Command> ListCommands(Program program) {
  std::vector<Command> commands = DeclaredCommands();
  std::erase_if(commands, [&](const Command& command) { return command.program != program; });
  const size_t customized_count = commands.size();
  for (const api::OperationInfo& operation : api::ListOperations()) {
    if (operation.spec.command.summary.empty() || GetProgram(operation.spec) != program) continue;
    const std::string name = ReplaceAll(operation.spec.name, ".", " ");
    if (!std::ranges::contains(std::span(commands).first(customized_count), name, &Command::name)) {
      commands.push_back(DeriveCommand(operation));
    }
  }
  std::ranges::sort(commands, {}, &Command::name);
  if (const auto duplicate = std::ranges::adjacent_find(commands, {}, &Command::name);
      duplicate != commands.end()) {
    throw std::logic_error(Format("The command `{}` is declared twice", duplicate->name));
  }
  return commands;
}

int RunProgram(Program program, std::vector<std::string> tokens) {
  const bool is_json_output = ContainsString(tokens, "--json");
  const auto is_json_flag = [](const std::string& token) { return token == "--json"; };
  tokens.erase(tokens.begin(), std::ranges::find_if_not(tokens, is_json_flag));
  if (!tokens.empty() && tokens.front() == "help") {
    tokens.erase(tokens.begin());
    tokens.emplace_back("--help");
  }
  std::vector<Command> commands = ListCommands(program);
  const Command* command = FindCommand(commands, tokens);
  if (command == nullptr) {
    std::erase_if(tokens, is_json_flag);
    return HandleUnmatchedCommand(program, std::move(commands), tokens, is_json_output);
  }

  const std::string operation = ReplaceAll(command->name, " ", ".");
  tokens.erase(tokens.begin(), tokens.begin() + std::ssize(SplitString(command->name, ' ')));
  auto status = RunCommand(*command, operation, std::move(tokens), is_json_output);
  if (status) return *status;
  if (status.error().code == code::kUsage) {
    status.error().next_actions.push_back(
        Format("{} {} --help", GetProgramName(program), command->name));
  }
  return PrintEnvelope(BuildEnvelope(operation, std::unexpected(status.error())), is_json_output);
}

}  // namespace penstock

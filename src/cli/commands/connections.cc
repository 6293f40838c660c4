#include <termios.h>

#include "api/connections/connections_add.h"
#include "api/connections/connections_assign.h"
#include "api/connections/connections_edit.h"
#include "api/connections/connections_list.h"
#include "api/connections/connections_rules.h"
#include "api/connections/connections_show.h"
#include "api/connections/connections_types.h"
#include "api/connections/connections_unassign.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::connections {
namespace {

constexpr size_t kMaxInputBytes = 1 << 20;

Json ExtractArgument(Json& arguments, const std::string& key) {
  Json value = GetMember(arguments, key);
  arguments.erase(key);
  return value;
}

// Reads the secret from stdin. On a terminal, reads one line with echo disabled.
Result<std::string> ReadSecret() {
  std::string secret;
  if (termios original_mode{}; tcgetattr(STDIN_FILENO, &original_mode) == 0) {
    termios no_echo_mode = original_mode;
    no_echo_mode.c_lflag = (no_echo_mode.c_lflag & ~ECHO) | ECHONL;
    tcsetattr(STDIN_FILENO, TCSANOW, &no_echo_mode);
    std::ignore = WriteAll(STDERR_FILENO, "Secret: ");
    for (char c = 0; read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) secret += c;
    tcsetattr(STDIN_FILENO, TCSANOW, &original_mode);
    return secret;
  }
  secret = TRY(ReadAll(STDIN_FILENO, kMaxInputBytes, "The secret"));
  if (secret.ends_with('\n')) secret.resize(secret.size() - (secret.ends_with("\r\n") ? 2 : 1));
  return secret;
}

Result<> PrepareSecret(Json& arguments) {
  const Json name = ExtractArgument(arguments, "secret_name");
  const Json store = ExtractArgument(arguments, "secret_store");
  const Json variable = ExtractArgument(arguments, "secret_env");
  const bool from_stdin = ExtractArgument(arguments, "secret_stdin") == true;
  const bool should_remove = ExtractArgument(arguments, "secret_remove") == true;
  const int source_count =
      int{from_stdin || !store.is_null()} + int{!variable.is_null()} + int{should_remove};
  if (source_count == 0 && name.is_null()) return {};
  if (source_count != 1) {
    return MakeError(code::kUsage,
                     "Specify exactly one secret source: --secret-stdin or --secret-env.");
  }
  Json& change = arguments["secrets"][name.is_null() ? "" : name.get<std::string>()];
  if (!variable.is_null()) change["variable"] = variable;
  if (!store.is_null()) change["store"] = store;
  if (from_stdin) {
    const std::string secret = TRY(ReadSecret());
    // JSON serialization would replace invalid UTF-8, and change the secret.
    if (ParseJson(SerializeJson(secret)) != Json(secret))
      return MakeError(code::kInvalidInput, "A secret must be UTF-8 text.");
    change["value"] = secret;
  }
  return {};
}

Result<> PrepareArguments(Json& arguments) {
  for (const std::string& pair : GetStrings(arguments, "set")) {
    const size_t separator_index = pair.find('=');
    if (separator_index == std::string::npos)
      return MakeError(code::kUsage, "--set takes KEY=VALUE.");
    const std::string key = pair.substr(0, separator_index);
    std::string value = pair.substr(separator_index + 1);
    // The broker has another current directory, and the shell does not expand ~ after =.
    if ((key == "path" || key.ends_with("_file")) && !value.empty()) {
      const char* home = getenv("HOME");
      if (value.starts_with("~/") && home != nullptr) value.replace(0, 1, home);
      std::error_code ignored_error;
      value = fs::absolute(value, ignored_error);
    }
    arguments["settings"][key] = value;
  }
  arguments.erase("set");
  if (arguments.contains("grants")) {
    std::vector<std::string> grants =
        SplitString(ReplaceAll(JoinStrings(GetStrings(arguments, "grants"), ","), " ", ""), ',');
    std::erase(grants, "none");
    arguments["grants"] = grants;
  }
  if (const Json file = ExtractArgument(arguments, "rules_file"); !file.is_null()) {
    arguments["rules"] = TRY(ReadFile(file.get<std::string>(), kMaxInputBytes));
  }
  return PrepareSecret(arguments);
}

std::string RenderList(const api::ConnectionsListResponse& response) {
  if (response.connections.empty()) {
    return "There are no connections. See `penstock connections add --help`.";
  }
  return FormatTable(api::Encode(response.connections),
                     {"name", "type", "environment", "status", "grants", "workspaces"});
}

std::string RenderConnection(const api::ConnectionsShowResponse& response) {
  const api::ConnectionSummary& connection = response.connection.summary;
  Json fields = api::Encode(connection);
  std::vector<std::string> keys = {"name",     "display_name", "connection_id", "type",
                                   "revision", "environment",  "status",        "fix",
                                   "owner",    "grants",       "workspaces"};
  for (const auto& [key, value] : connection.settings)
    fields[keys.emplace_back("set " + key)] = value;
  for (const auto& [name, credential] : connection.credentials) {
    fields[keys.emplace_back("secret " + name)] =
        credential.store + " " + credential.variable.value_or("");
  }
  return FormatDetails(fields, keys);
}

std::string RenderTypes(const api::ConnectionsTypesResponse& response) {
  if (response.types.size() != 1) {
    return FormatTable(api::Encode(response.types),
                       {"type", "label", "category", "aliases", "grants"});
  }
  Json rows = Json::array();
  for (const api::SettingInfo& setting : response.types.front().settings) {
    rows.push_back(
        {{"name", setting.name},
         {"kind", setting.choices.empty() ? setting.kind : JoinStrings(setting.choices, "|")},
         {"required", setting.required ? "yes" : ""},
         {"default", setting.default_value},
         {"help", setting.help}});
  }
  return FormatTable(rows);
}

std::string RenderRules(const api::ConnectionsRulesResponse& response) {
  if (!response.list) return RenderLines(response.text.value_or(api::RuleVersionText()).rules);
  return FormatTable(api::Encode(response.list->versions),
                     {"version", "saved_at", "user", "agent_workspace", "excerpt"});
}

// Adds the options that `PrepareArguments` converts to `settings`, `secrets` and `rules`.
Command AddPreparedOptions(Command command) {
  InsertOptions(
      command, "--grant",
      {{.name = "--set",
        .help = "A setting (repeatable). `penstock connections types TYPE` lists them.",
        .kind = OptionKind::kList,
        .value_name = "KEY=VALUE"},
       {.name = "--secret-stdin",
        .help = "Read the password or key from standard input.",
        .kind = OptionKind::kFlag},
       {.name = "--secret-store",
        .help = "The secret store (default: keyring). Without --secret-stdin, moves the secret.",
        .value_name = "keyring|file"},
       {.name = "--secret-env",
        .help = "Read the secret from this environment variable.",
        .value_name = "VAR"},
       {.name = "--secret-name",
        .help = "The secret's name, for a type that has several secrets.",
        .value_name = "NAME"}});
  command.options.push_back(
      {.name = "--rules-file",
       .help = "A Markdown file of rules that agents read before using the connection.",
       .kind = OptionKind::kHostPath,
       .value_name = "FILE"});
  command.prepare = PrepareArguments;
  return command;
}

Command AddWorkspaceOption(Command command) {
  command.options.push_back({.name = "--workspace",
                             .help = "Equivalent to WORKSPACE.",
                             .kind = OptionKind::kList,
                             .value_name = "W",
                             .argument = "workspaces"});
  return command;
}

}  // namespace

std::vector<Command> Declare() {
  Command edit = AddPreparedOptions(DeriveCommand(api::kConnectionsEdit));
  edit.options.push_back(
      {.name = "--secret-remove", .help = "Delete the secret.", .kind = OptionKind::kFlag});
  return {AddPreparedOptions(DeriveCommand(api::kConnectionsAdd)),
          edit,
          AddWorkspaceOption(DeriveCommand(api::kConnectionsAssign)),
          AddWorkspaceOption(DeriveCommand(api::kConnectionsUnassign)),
          DeriveCommand(api::kConnectionsList, RenderList),
          DeriveCommand(api::kConnectionsShow, RenderConnection),
          DeriveCommand(api::kConnectionsTypes, RenderTypes),
          DeriveCommand(api::kConnectionsRules, RenderRules)};
}

}  // namespace penstock::commands::connections

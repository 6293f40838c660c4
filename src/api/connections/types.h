#pragma once

#include "api/schema.h"

namespace penstock::api {

inline constexpr std::string_view kConnectionHelp = "The connection.";
inline constexpr std::string_view kEnvironmentHelp =
    "development, test, staging or production. Agents can never use production.";
inline constexpr std::string_view kConnectionStatuses =
    "available|disabled|blocked_production|credential_missing";

struct ConnectionRequest {
  std::string connection;  // A name or an id.
};
API_SCHEMA(ConnectionRequest,
           FIELD(connection, .option = "NAME", .help = kConnectionHelp, .required = true));

struct ConnectionAssignmentRequest {
  std::string connection;
  std::vector<std::string> workspaces;
};
API_SCHEMA(ConnectionAssignmentRequest,
           FIELD(connection, .option = "NAME", .help = kConnectionHelp, .required = true),
           FIELD(workspaces, .option = "WORKSPACE", .help = "The workspaces."));

// `value` stores a secret, `variable` references an environment variable of the broker, and `store`
// alone moves the current secret to that store.
struct SecretChange {
  std::optional<std::string> value;
  std::optional<std::string> variable;
  std::string store;
};
API_SCHEMA(SecretChange, FIELD(value), FIELD(variable),
           FIELD(store, .help = "keyring or file. Default: the keyring, if it is available."));

// The arguments that `connections.add` and `connections.edit` share. An absent one changes nothing.
struct ConnectionOptions {
  std::string url;
  Map<Json> settings;
  Map<std::optional<SecretChange>> secrets;
  std::optional<std::vector<std::string>> grants;
  std::optional<std::vector<std::string>> workspaces;
  std::vector<std::string> assign;
  std::vector<std::string> unassign;
  std::optional<std::string> display_name;
  std::optional<std::string> owner;
  std::optional<std::string> rules;
  std::optional<bool> enabled;
};
API_SCHEMA(ConnectionOptions,
           FIELD(url, .option = "--url URL",
                 .help = "A connection string. A password in it is never stored."),
           FIELD(settings,
                 .help = "Strings, numbers or booleans. Null or an empty string clears a setting."),
           FIELD(secrets,
                 .help = "By secret name; an empty name means the first. Null deletes a secret."),
           FIELD(grants, .option = "--grant G,G",
                 .help = "The complete list of grants, or `none`. Default: all except `write`."),
           FIELD(workspaces,
                 .help = "The complete list of the caller's workspaces to assign it to."),
           FIELD(assign, .option = "--workspace W",
                 .help = "Assign the connection to this workspace (repeatable)."),
           FIELD(unassign, .help = "The workspaces to unassign it from."),
           FIELD(display_name, .option = "--display-name TEXT", .help = "The display name."),
           FIELD(owner, .option = "--owner USER", .help = "The owning user."),
           FIELD(rules, .help = "Markdown rules that agents read before using the connection."),
           FIELD(enabled));

struct ConnectionChanges {
  std::optional<std::string> name;
  std::optional<int64_t> revision;
  std::optional<std::string> environment;
  ConnectionOptions options;
};
API_SCHEMA(ConnectionChanges, FIELD(name, .option = "--name NAME", .help = "A new name."),
           FIELD(revision, .option = "--revision N",
                 .help = "Fail with `conflict` unless N is the connection's current revision.",
                 .min = 0),
           FIELD(environment, .option = "--environment E", .help = kEnvironmentHelp),
           FIELD(options, .flatten = true));

// Where a secret is stored. It never contains the secret.
struct CredentialInfo {
  std::string store;
  std::optional<std::string> variable;
};
API_SCHEMA(CredentialInfo, FIELD(store, .choices = "keyring|file|env"), FIELD(variable));

struct ConnectionSummary {
  std::string name;
  std::string connection_id;
  int64_t revision = 0;
  std::string display_name;
  std::string type;
  std::string environment;
  std::string status;
  std::string fix;  // How to make the connection available.
  bool enabled = false;
  std::string owner;
  bool can_manage = false;
  std::vector<std::string> grants;
  std::vector<std::string> capabilities;
  std::vector<std::string> workspaces;  // Only those that the caller may manage.
  Map<std::string> settings;
  std::string url;
  Map<CredentialInfo> credentials;
};
API_SCHEMA(ConnectionSummary, FIELD(name), FIELD(connection_id), FIELD(revision),
           FIELD(display_name), FIELD(type), FIELD(environment),
           FIELD(status, .choices = kConnectionStatuses), FIELD(fix), FIELD(enabled), FIELD(owner),
           FIELD(can_manage), FIELD(grants), FIELD(capabilities), FIELD(workspaces),
           FIELD(settings), FIELD(url), FIELD(credentials));

struct ConnectionInfo {
  ConnectionSummary summary;
  std::string rules;
};
API_SCHEMA(ConnectionInfo, FIELD(summary, .flatten = true), FIELD(rules));

struct ConnectionChangeResponse {
  std::string message;
  ConnectionInfo connection;
  std::vector<std::string> warnings;
  std::vector<std::string> next_actions;
};
API_SCHEMA(ConnectionChangeResponse, FIELD(message), FIELD(connection), FIELD(warnings),
           FIELD(next_actions));

struct WarningsResponse {
  std::string message;
  std::vector<std::string> warnings;
};
API_SCHEMA(WarningsResponse, FIELD(message), FIELD(warnings));

}  // namespace penstock::api

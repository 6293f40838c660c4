#pragma once

#include "api/schema.h"

// Each header api/<area>/<name>.h declares one operation as `api::k<Name>`, and
// handlers/<area>/<name>.cc implements it. The build registers both. A header whose name ends in
// "types.h" and that has no handler file holds structs that several operations share.
namespace penstock::api {

enum class RequiredRole {
  kAgent,   // A workspace's agent.
  kMember,  // Any user. The handler checks ownership.
  kAdmin,
};

// Exposes an operation as a command of `connection` if its role is kAgent, and otherwise of
// `penstock`. The command's name is the operation's, with spaces for dots. Its options are the
// request fields that have an `option`.
struct CommandSpec {
  std::string_view summary;  // Empty if the operation has no command.
  std::string_view description;
  std::array<std::string_view, 4> examples;
};

// Determines the annotations of an MCP tool.
enum class ToolEffect {
  kReadsWorkspace,
  kReadsSources,
  kAdditive,     // Changes state without losing data, and is idempotent.
  kDestructive,  // May overwrite data, and is idempotent.
  kUnrestricted,
};

// An extra value of a tool's `operation` parameter, which calls another operation.
struct ToolRedirect {
  std::string_view choice;
  std::string_view operation;
};

// Exposes an agent operation as an MCP tool, whose parameters are the request fields. A field that
// is named `operation` and has `choices` is always required in the tool.
struct ToolSpec {
  std::string_view name;  // Empty if the operation has no tool.
  std::string_view description;
  ToolEffect effect = ToolEffect::kReadsWorkspace;
  bool is_long_running = false;  // May exceed a minute, so an HTTP reply needs keep-alive events.
  ToolRedirect redirect;
  int sort_order = INT32_MAX;  // `tools/list` is sorted by this, and then by name.
};

// Every operation is available on the broker's sockets and on the console's HTTP API.
struct OperationSpec {
  std::string_view name;  // "query", "connections.add"
  RequiredRole role = RequiredRole::kAgent;
  // False for an operation that only reads Penstock's own records. A failure is always audited.
  bool is_audited = true;
  // Lets an agent operation use the disk reserve on a full disk, as users' operations always do.
  bool frees_disk_space = false;
  // False if the client starts no broker for this operation, so that an outdated broker must serve
  // it instead of exiting.
  bool replaces_outdated_broker = true;
  // False skips the check of the links in .penstock/ before an agent operation, which costs three
  // system calls. OpenStateDirectory still restores the links if the handler calls it.
  bool restores_state_links = true;
  CommandSpec command;
  ToolSpec tool;
};

template <class Request, class Response>
struct Operation {
  OperationSpec spec;
};

// The help of two options that many commands have.
inline constexpr std::string_view kWorkspaceHelp = "The workspace. Required if there are several.";
inline constexpr std::string_view kOffsetHelp = "The number of items to skip, for pagination.";

struct EmptyRequest {};
API_SCHEMA(EmptyRequest);

struct MessageResponse {
  std::string message;
};
API_SCHEMA(MessageResponse, FIELD(message));

}  // namespace penstock::api

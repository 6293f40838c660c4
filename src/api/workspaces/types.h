#pragma once

#include "api/schema.h"

namespace penstock::api {

inline constexpr std::string_view kWorkspaceNameHelp = "The workspace's name.";
inline constexpr std::string_view kWorkspaceOwnerHelp = "The owning user.";

struct WorkspaceRequest {
  std::string workspace;  // A name or an id.
};
API_SCHEMA(WorkspaceRequest,
           FIELD(workspace, .option = "WORKSPACE", .help = kWorkspaceNameHelp, .required = true));

// An absent field changes nothing. Only an admin may change a field other than `name`.
struct WorkspaceChanges {
  std::optional<std::string> name;
  std::optional<std::string> owner;
  std::optional<bool> network;
  std::optional<std::string> quota;
  std::optional<std::string> path;
};
API_SCHEMA(WorkspaceChanges, FIELD(name, .option = "--name NAME", .help = "A new name."),
           FIELD(owner, .option = "--owner USER", .help = kWorkspaceOwnerHelp),
           FIELD(network, .option = "--network on|off",
                 .help = "Whether its shell and jobs can use the host's network. Default: off."),
           FIELD(quota, .option = "--quota SIZE",
                 .help = "Disk space for stored results, at least 1MiB. Default: 50GiB."),
           FIELD(path, .option = "--path DIR",
                 .help = "The new path, after you have moved the directory.",
                 .is_host_path = true));

struct WorkspaceInfo {
  std::string name;
  std::string workspace_id;
  std::string path;
  std::string state_directory;
  std::string owner;
  bool network = false;
  int64_t quota_bytes = 0;
  int64_t revision = 0;
  std::vector<std::string> connections;
};
API_SCHEMA(WorkspaceInfo, FIELD(name), FIELD(workspace_id), FIELD(path), FIELD(state_directory),
           FIELD(owner), FIELD(network), FIELD(quota_bytes), FIELD(revision), FIELD(connections));

struct WorkspaceChangeResponse {
  std::string message;
  WorkspaceInfo workspace;
  std::vector<std::string> warnings;
  std::vector<std::string> next_actions;
};
API_SCHEMA(WorkspaceChangeResponse, FIELD(message), FIELD(workspace), FIELD(warnings),
           FIELD(next_actions, .omit_empty = true));

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

struct ShellOpenRequest {
  std::string command;  // Empty for an interactive shell.
};
API_SCHEMA(ShellOpenRequest, FIELD(command));

struct ShellOpenResponse {
  std::string path;
  std::string state_directory;
  std::string workspace_id;
  std::string owner_id;
  std::string socket_directory;
  bool network = false;
};
API_SCHEMA(ShellOpenResponse, FIELD(path), FIELD(state_directory), FIELD(workspace_id),
           FIELD(owner_id), FIELD(socket_directory, .name = "socket_folder"), FIELD(network));

// Returns the parameters of a sandbox, which `penstock shell` starts itself on the user's terminal.
inline constexpr Operation<ShellOpenRequest, ShellOpenResponse> kShellOpen{{.name = "shell.open"}};

}  // namespace penstock::api

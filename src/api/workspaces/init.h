#pragma once

#include "api/operation.h"
#include "api/workspaces/types.h"

namespace penstock::api {

struct InitRequest {
  std::optional<std::string> path;
  std::optional<std::string> name;
  std::optional<std::string> owner;
  std::optional<bool> network;
  std::optional<std::string> quota;
};
API_SCHEMA(InitRequest,
           FIELD(path, .option = "DIR", .help = "The directory, which is created if missing.",
                 .is_host_path = true, .cli_required = true),
           FIELD(name, .option = "--name NAME",
                 .help = "The workspace name. Default: the directory name."),
           FIELD(owner, .option = "--owner USER", .help = kWorkspaceOwnerHelp), FIELD(network),
           FIELD(quota));

inline constexpr Operation<InitRequest, WorkspaceChangeResponse> kInit{{
    .name = "init",
    .role = RequiredRole::kMember,
    .command = {.summary = "Register a directory as an agent's workspace.",
                .description = "Existing files are kept.",
                .examples = {"penstock init ~/analysis"}},
}};

}  // namespace penstock::api

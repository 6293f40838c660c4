#pragma once

#include <optional>
#include <string>

#include "catalog/users.h"
#include "catalog/workspaces.h"

namespace penstock {

// The identity of a caller. The transport establishes it, and no request argument can change it.
struct Principal {
  std::string transport;  // "cli", "sandbox", "mcp", "console", ...
  User user;              // The user whose permissions apply.
  // Set for an agent, which acts as this workspace's owner and can call only agent operations.
  std::optional<Workspace> workspace;
  bool uses_sandbox_paths = false;  // Whether paths are reported under /workspace.
  std::string owner_id;             // The id of the workspace's owner.
  // The accountable user, if different from `user`: the creator of the token, or the admin who
  // started the shell that makes the call.
  std::optional<User> delegator;
  std::string token_id;
  std::string web_session_key;

  // Returns the user to which audit records and runs are attributed.
  const User& GetActor() const { return delegator ? *delegator : user; }
};

// Returns the principal of a workspace's agent. It has the owner's name, but never the admin role.
Result<Principal> IdentifyAgent(Catalog& catalog, std::string_view workspace_name_or_id,
                                std::string_view transport, bool uses_sandbox_paths);

std::unexpected<Error> MakeUnknownWorkspaceError(std::string_view name);

// Checks that the user, token, web session and workspace of `caller` are still valid in the
// catalog. If `uses_network` is true, the workspace's network access must also still be enabled.
Result<> CheckCaller(Catalog& catalog, const Principal& caller, bool uses_network = false);

}  // namespace penstock

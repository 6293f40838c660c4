#include "access/principal.h"

#include "base/format.h"
#include "catalog/sign_in.h"
#include "catalog/tokens.h"

namespace penstock {
namespace {

// Reads the current state of `user`. A user with the same name but another id does not match.
Result<User> ReloadUser(Catalog& catalog, const User& user) {
  auto current_user = TRY(FindUser(catalog, user.name));
  if (!current_user || current_user->id != user.id) {
    return MakeError(code::kForbidden, Format("The user {} was removed.", user.name));
  }
  if (current_user->is_revoked) {
    return MakeError(code::kForbidden, Format("The access of the user {} was revoked.", user.name),
                     {Format("An admin can restore it with `penstock users invite {}`, or give the "
                             "workspace another owner.",
                             user.name)});
  }
  return *std::move(current_user);
}

Result<> CheckWorkspaceUser(Catalog& catalog, const User& user, const Workspace& workspace,
                            bool allows_admin) {
  const User current_user = TRY(ReloadUser(catalog, user));
  if (workspace.owner == user.name || (allows_admin && current_user.is_admin)) return {};
  return MakeError(code::kForbidden, Format("The user {} no longer has access to the workspace {}.",
                                            user.name, workspace.name));
}

}  // namespace

std::unexpected<Error> MakeUnknownWorkspaceError(std::string_view name) {
  return MakeError(code::kUnknownWorkspace, Format("There is no workspace named \"{}\".", name),
                   {"penstock workspaces list", "penstock init DIR"});
}

Result<Principal> IdentifyAgent(Catalog& catalog, std::string_view workspace_name_or_id,
                                std::string_view transport, bool uses_sandbox_paths) {
  auto workspace = TRY(FindWorkspace(catalog, workspace_name_or_id));
  if (!workspace) return MakeUnknownWorkspaceError(workspace_name_or_id);
  const User owner = TRY(FindUser(catalog, workspace->owner)).value_or(User());
  return Principal{.transport = std::string(transport),
                   .user = {.name = owner.name, .id = owner.id},
                   .workspace = std::move(workspace),
                   .uses_sandbox_paths = uses_sandbox_paths,
                   .owner_id = owner.id};
}

Result<> CheckCaller(Catalog& catalog, const Principal& caller, bool uses_network) {
  if (!caller.token_id.empty() && !TRY(IsTokenValid(catalog, caller.token_id))) {
    return MakeError(code::kForbidden,
                     Format("The token {} was revoked or has expired.", caller.token_id));
  }
  if (!caller.web_session_key.empty() &&
      !TRY(FindUserByWebSessionKey(catalog, caller.web_session_key))) {
    return MakeError(
        code::kForbidden,
        Format("The console session of user {} has expired or was closed.", caller.user.name));
  }
  if (!caller.workspace) {
    if (TRY(ReloadUser(catalog, caller.user)).is_admin || !caller.user.is_admin) return {};
    return MakeError(code::kForbidden,
                     Format("The user {} is no longer an admin.", caller.user.name));
  }

  const auto workspace = TRY(FindWorkspace(catalog, caller.workspace->id));
  if (!workspace) {
    return MakeError(code::kUnknownWorkspace,
                     Format("The workspace {} was removed.", caller.workspace->name));
  }
  TRY(CheckWorkspaceUser(catalog, caller.user, *workspace, caller.user.is_admin));
  if (caller.delegator) TRY(CheckWorkspaceUser(catalog, *caller.delegator, *workspace, true));
  if (uses_network && !workspace->network) {
    return MakeError(
        code::kForbidden,
        Format("The `network` setting of the workspace {} was disabled.", workspace->name));
  }
  return {};
}

}  // namespace penstock

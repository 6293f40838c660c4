#include "services/auth/user_manager.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "catalog/connections.h"
#include "catalog/one_time_tokens.h"
#include "catalog/sign_in.h"
#include "dispatch/broker_interfaces.h"

namespace penstock {

namespace {

constexpr size_t kMaxNameBytes = 64;

// Returns an opaque value that differs after a change of role, a revocation, or reuse of the name.
std::string FormatRevision(const User& user) {
  return Format("{}.{}.{}", user.id, GetRoleName(user), user.is_revoked ? "revoked" : "active");
}

template <class Object>
std::vector<std::string> ListOwnedNames(const User& user, const std::vector<Object>& objects) {
  std::vector<std::string> names;
  for (const Object& object : objects) {
    if (object.owner == user.name) names.push_back(object.name);
  }
  return names;
}

}  // namespace

api::UserRole GetRole(const User& user) {
  return user.is_admin ? api::UserRole::kAdmin : api::UserRole::kMember;
}

std::string_view GetRoleName(const User& user) { return user.is_admin ? "admin" : "member"; }

Result<User> UserManager::GetUser(const api::UserRequest& target) const {
  auto user = TRY(FindUser(catalog_, target.name));
  if (!user) {
    return MakeError(code::kNotFound, Format("There is no user named {}.", target.name),
                     {"`penstock users list` lists the users."});
  }
  if (target.revision && *target.revision != FormatRevision(*user)) {
    return MakeError("conflict", Format("{} was changed elsewhere, so nothing was done. Review the "
                                        "user's current role and access, then try again.",
                                        user->name));
  }
  return *std::move(user);
}

// Rejects the OS user, who can read the catalog and the secrets directly and so is always an admin.
Result<User> UserManager::GetNonLocalUser(const api::UserRequest& target) const {
  User user = TRY(GetUser(target));
  if (user.name != broker_.local_user) return user;
  return MakeError(code::kForbidden,
                   Format("{} is the OS user who runs Penstock, and stays an admin.", user.name));
}

Result<api::InvitationResponse> UserManager::CreateInvitation(const Principal& caller,
                                                              const User& user,
                                                              const std::string& origin) {
  const std::string token =
      TRY(IssueOneTimeToken(catalog_, kInvitationLink,
                            {.user = user.name, .payload = {{"created_by", caller.user.name}}}));
  return api::InvitationResponse{
      .name = user.name,
      .role = GetRole(user),
      .url = origin + "/invitation#" + token,
      .message =
          Format("Send this link to {}, who will choose a password. It works once, for {} days.",
                 user.name, kInvitationLink.ttl / std::chrono::days(1))};
}

Result<api::InvitationResponse> UserManager::AddUser(RequestContext& call, const std::string& name,
                                                     api::UserRole role) {
  if (name.empty() || name.size() > kMaxNameBytes || name.starts_with('-') ||
      !IsAlphanumeric(name, "._-@+")) {
    return MakeError(
        code::kInvalidInput,
        Format("A user name must have at most {} letters, digits and . _ - @ +", kMaxNameBytes));
  }
  const User user{.name = name, .is_admin = role == api::UserRole::kAdmin};
  call.audit.detail = Format("{} as {}", user.name, GetRoleName(user));
  // This precedes the transaction, so that no user is added if the web server cannot start.
  const std::string origin = TRY(web_origin_.get_url());
  TRY(catalog_.RunTransaction([&]() -> Result<> {
    for (const User& other : TRY(ListUsers(catalog_))) {
      if (!EqualsIgnoringCase(other.name, user.name)) continue;
      return MakeError(code::kAlreadyExists,
                       Format("There is already a user named {}.", other.name),
                       {Format("For a new link, run `penstock users invite {}`.", other.name)});
    }
    return SaveUser(catalog_, user);
  }));
  return CreateInvitation(call.caller, user, origin);
}

Result<api::InvitationResponse> UserManager::InviteUser(const Principal& caller,
                                                        const api::UserRequest& target) {
  const User user = TRY(GetUser(target));
  TRY(SetUserRevoked(catalog_, user.name, false));
  return CreateInvitation(caller, user, TRY(web_origin_.get_url()));
}

Result<User> UserManager::SetRole(const api::UserRequest& target, api::UserRole role) {
  User user;
  // The user is read in the transaction, because saving would recreate a concurrently removed user.
  TRY(catalog_.RunTransaction([&]() -> Result<> {
    user = TRY(GetNonLocalUser(target));
    user.is_admin = role == api::UserRole::kAdmin;
    if (!user.is_admin) TRY(RevokeDelegatedAccess(catalog_, user.name));
    return SaveUser(catalog_, user);
  }));
  return user;
}

Result<User> UserManager::RevokeUser(const api::UserRequest& target) {
  User user = TRY(GetUser(target));
  // The OS user needs no password or token to run Penstock.
  user.is_revoked = user.name != broker_.local_user;
  TRY(catalog_.RunTransaction([&]() -> Result<> {
    TRY(SetUserRevoked(catalog_, user.name, user.is_revoked));
    return RevokeAccess(catalog_, user.name);
  }));
  return user;
}

Result<> UserManager::RemoveUser(const api::UserRequest& target) {
  const User user = TRY(GetNonLocalUser(target));
  std::vector<std::string> owned_names = ListOwnedNames(user, TRY(ListWorkspaces(catalog_)));
  std::ranges::move(ListOwnedNames(user, TRY(ListConnections(catalog_))),
                    std::back_inserter(owned_names));
  if (!owned_names.empty()) {
    return MakeError(
        code::kInvalidInput, Format("{} still owns {}.", user.name, JoinStrings(owned_names, ", ")),
        {"Transfer those workspaces and connections to another owner, or remove them.",
         Format("To revoke their access now, run `penstock users revoke {}`.", user.name)});
  }
  return catalog_.RunTransaction([&]() -> Result<> {
    TRY(RevokeAccess(catalog_, user.name));
    return DeleteUser(catalog_, user.name);
  });
}

Result<std::string> UserManager::GetSignInMethod(const User& user) const {
  if (user.name == broker_.local_user) return "os_user";
  if (!TRY(GetPasswordHash(catalog_, user.name)).empty()) return "password";
  return TRY(HasOneTimeToken(catalog_, kInvitationLink, user.name)) ? "invited" : "none";
}

Result<std::vector<api::UserInfo>> UserManager::DescribeUsers() const {
  const auto workspaces = TRY(ListWorkspaces(catalog_));
  const auto connections = TRY(ListConnections(catalog_));
  std::vector<api::UserInfo> users;
  for (const User& user : TRY(ListUsers(catalog_))) {
    std::string sign_in_method = TRY(GetSignInMethod(user));
    users.push_back({.name = user.name,
                     .user_id = user.id,
                     .revoked = user.is_revoked,
                     .revision = FormatRevision(user),
                     .role = GetRole(user),
                     .sign_in = std::move(sign_in_method),
                     .workspace_count = ListOwnedNames(user, workspaces).size(),
                     .connection_count = ListOwnedNames(user, connections).size()});
  }
  return users;
}

}  // namespace penstock

#pragma once

#include <string>
#include <vector>

#include "api/users/types.h"
#include "api/users/users_list.h"
#include "catalog/users.h"
#include "dispatch/request_context.h"

namespace penstock {

struct BrokerProcess;
struct WebOrigin;

api::UserRole GetRole(const User& user);
std::string_view GetRoleName(const User& user);

// Adds, invites, changes and removes users. The caller must be an admin. A method that takes a
// `target` fails with `conflict` if `target.revision` is set and is not the user's current
// revision. Thread-safe.
class UserManager {
 public:
  UserManager(Catalog& catalog, const BrokerProcess& broker, const WebOrigin& web_origin)
      : catalog_(catalog), broker_(broker), web_origin_(web_origin) {}

  // Fails with `already_exists` if a user has `name` in any letter case.
  Result<api::InvitationResponse> AddUser(RequestContext& call, const std::string& name,
                                          api::UserRole role);
  // Replaces the user's earlier invitation, and restores the access of a revoked user.
  Result<api::InvitationResponse> InviteUser(const Principal& caller,
                                             const api::UserRequest& target);

  // Demoting an admin also deletes the tokens and invitations that they issued for other users.
  // Returns the updated user.
  Result<User> SetRole(const api::UserRequest& target, api::UserRole role);
  // Deletes every credential of the user, and suspends their workspaces unless they are the OS
  // user. Returns the updated user.
  Result<User> RevokeUser(const api::UserRequest& target);
  // Fails while the user owns a workspace or a connection.
  Result<> RemoveUser(const api::UserRequest& target);

  Result<std::vector<api::UserInfo>> DescribeUsers() const;

 private:
  Result<User> GetUser(const api::UserRequest& target) const;
  Result<User> GetNonLocalUser(const api::UserRequest& target) const;
  Result<std::string> GetSignInMethod(const User& user) const;
  Result<api::InvitationResponse> CreateInvitation(const Principal& caller, const User& user,
                                                   const std::string& origin);

  Catalog& catalog_;
  const BrokerProcess& broker_;
  const WebOrigin& web_origin_;
};

}  // namespace penstock

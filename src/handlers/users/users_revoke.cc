#include "api/users/users_revoke.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::UsersRevokeResponse> HandleUsersRevoke(RequestContext& /*call*/,
                                                   const api::UserRequest& request,
                                                   UserManager& users) {
  const User user = TRY(users.RevokeUser(request));
  return api::UsersRevokeResponse{
      .message =
          Format("{} now has no password, session, link or token.{}", user.name,
                 user.is_revoked ? " The agents and jobs of their workspaces are suspended." : ""),
      .next_actions = {
          Format("To restore their access, run `penstock users invite {}`.", user.name)}};
}

}  // namespace penstock::handlers

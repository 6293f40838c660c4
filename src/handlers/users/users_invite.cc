#include "api/users/users_invite.h"

#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::InvitationResponse> HandleUsersInvite(RequestContext& call,
                                                  const api::UserRequest& request,
                                                  UserManager& users) {
  return users.InviteUser(call.caller, request);
}

}  // namespace penstock::handlers

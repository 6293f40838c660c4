#include "api/users/users_add.h"

#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::InvitationResponse> HandleUsersAdd(RequestContext& call,
                                               const api::UsersAddRequest& request,
                                               UserManager& users) {
  return users.AddUser(call, request.name, request.role);
}

}  // namespace penstock::handlers

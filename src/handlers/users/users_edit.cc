#include "api/users/users_edit.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleUsersEdit(RequestContext& call,
                                             const api::UsersEditRequest& request,
                                             UserManager& users) {
  const User user = TRY(users.SetRole({request.name, request.revision}, request.role));
  call.audit.detail = Format("{} as {}", user.name, GetRoleName(user));
  return api::MessageResponse{Format("{} now has the role {}.", user.name, GetRoleName(user))};
}

}  // namespace penstock::handlers

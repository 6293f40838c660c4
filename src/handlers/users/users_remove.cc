#include "api/users/users_remove.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleUsersRemove(RequestContext& /*call*/,
                                               const api::UserRequest& request,
                                               UserManager& users) {
  TRY(users.RemoveUser(request));
  return api::MessageResponse{Format("Removed {}.", request.name)};
}

}  // namespace penstock::handlers

#include "api/users/users_list.h"

#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::UsersListResponse> HandleUsersList(RequestContext& /*call*/,
                                               const api::EmptyRequest& /*request*/,
                                               const UserManager& users) {
  api::UsersListResponse response{.users = TRY(users.DescribeUsers())};
  response.count = response.users.size();
  return response;
}

}  // namespace penstock::handlers

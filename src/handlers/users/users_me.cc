#include "api/users/users_me.h"

#include "base/data_directory.h"
#include "catalog/sign_in.h"
#include "dispatch/request_context.h"
#include "services/auth/user_manager.h"

namespace penstock::handlers {

Result<api::UsersMeResponse> HandleUsersMe(RequestContext& call,
                                           const api::EmptyRequest& /*request*/, Catalog& catalog) {
  const User& user = call.caller.user;
  const bool has_password = !TRY(GetPasswordHash(catalog, user.name)).empty();
  return api::UsersMeResponse{.name = user.name,
                              .role = GetRole(user),
                              .has_password = has_password,
                              .version = std::string(GetVersion())};
}

}  // namespace penstock::handlers

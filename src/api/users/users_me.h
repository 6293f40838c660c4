#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

struct UsersMeResponse {
  std::string name;
  UserRole role = UserRole::kMember;
  bool has_password = false;
  std::string version;  // The broker's version.
};
API_SCHEMA(UsersMeResponse, FIELD(name), FIELD(role, .choices = kUserRoles), FIELD(has_password),
           FIELD(version));

inline constexpr Operation<EmptyRequest, UsersMeResponse> kUsersMe{{
    .name = "users.me",
    .role = RequiredRole::kMember,
    .is_audited = false,
}};

}  // namespace penstock::api

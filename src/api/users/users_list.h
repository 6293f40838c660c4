#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

struct UserInfo {
  std::string name;
  std::string user_id;
  bool revoked = false;
  std::string revision;
  UserRole role = UserRole::kMember;
  std::string sign_in;
  size_t workspace_count = 0;
  size_t connection_count = 0;
};
API_SCHEMA(UserInfo, FIELD(name), FIELD(user_id), FIELD(revoked), FIELD(revision),
           FIELD(role, .choices = kUserRoles),
           FIELD(sign_in, .choices = "os_user|password|invited|none"),
           FIELD(workspace_count, .name = "workspaces"),
           FIELD(connection_count, .name = "connections"));

struct UsersListResponse {
  size_t count = 0;
  std::vector<UserInfo> users;
};
API_SCHEMA(UsersListResponse, FIELD(count), FIELD(users));

inline constexpr Operation<EmptyRequest, UsersListResponse> kUsersList{{
    .name = "users.list",
    .role = RequiredRole::kAdmin,
    .is_audited = false,
    .command = {.summary = "List the users.", .examples = {"penstock users list"}},
}};

}  // namespace penstock::api

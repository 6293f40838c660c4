#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

struct UsersEditRequest {
  std::string name;
  UserRole role = UserRole::kMember;
  std::optional<std::string> revision;
};
API_SCHEMA(UsersEditRequest,
           FIELD(name, .option = "NAME", .help = kUserHelp, .required = true,
                 .is_audit_detail = true),
           FIELD(role, .option = "--role ROLE", .help = "member or admin.", .required = true,
                 .choices = kUserRoles),
           FIELD(revision, .help = kUserRevisionHelp));

inline constexpr Operation<UsersEditRequest, MessageResponse> kUsersEdit{{
    .name = "users.edit",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Change a user's role.",
                .examples = {"penstock users edit analyst@example.com --role admin"}},
}};

}  // namespace penstock::api

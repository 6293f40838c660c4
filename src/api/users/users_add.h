#pragma once

#include "api/operation.h"
#include "api/users/types.h"

namespace penstock::api {

struct UsersAddRequest {
  std::string name;
  UserRole role = UserRole::kMember;
};
API_SCHEMA(UsersAddRequest, FIELD(name, .option = "NAME", .help = kUserHelp, .required = true),
           FIELD(role, .option = "--role ROLE", .help = "member (the default) or admin.",
                 .choices = kUserRoles));

inline constexpr Operation<UsersAddRequest, InvitationResponse> kUsersAdd{{
    .name = "users.add",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Add a user, and print their invitation link.",
                .examples = {"penstock users add analyst@example.com"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/schema.h"

namespace penstock::api {

enum class UserRole { kMember, kAdmin };
inline constexpr std::string_view kUserRoles = "member|admin";

inline constexpr std::string_view kUserHelp = "The user.";
inline constexpr std::string_view kUserRevisionHelp =
    "Fail with `conflict` unless this is the `revision` from `users.list`.";

struct UserRequest {
  std::string name;
  std::optional<std::string> revision;
};
API_SCHEMA(UserRequest,
           FIELD(name, .option = "NAME", .help = kUserHelp, .required = true,
                 .is_audit_detail = true),
           FIELD(revision, .help = kUserRevisionHelp));

struct InvitationResponse {
  std::string name;
  UserRole role = UserRole::kMember;
  std::string url;
  std::string message;
};
API_SCHEMA(InvitationResponse, FIELD(name), FIELD(role, .choices = kUserRoles), FIELD(url),
           FIELD(message));

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

struct SetupShowRequest {
  std::string token;
};
API_SCHEMA(SetupShowRequest,
           FIELD(token, .help = "The `setup` parameter of a setup link.", .required = true));

struct SetupShowResponse {
  std::string type;
  std::string workspace;
};
API_SCHEMA(SetupShowResponse, FIELD(type), FIELD(workspace));

inline constexpr Operation<SetupShowRequest, SetupShowResponse> kSetupShow{{
    .name = "setup.show",
    .role = RequiredRole::kMember,
    .is_audited = false,
}};

}  // namespace penstock::api

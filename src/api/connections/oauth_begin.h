#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct OauthBeginResponse {
  std::string url;  // The provider's consent page.
};
API_SCHEMA(OauthBeginResponse, FIELD(url));

inline constexpr Operation<ConnectionRequest, OauthBeginResponse> kOauthBegin{{
    .name = "oauth.begin",
    .role = RequiredRole::kMember,
}};

}  // namespace penstock::api

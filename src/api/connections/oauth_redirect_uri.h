#pragma once

#include "api/operation.h"

namespace penstock::api {

struct OauthRedirectUriResponse {
  std::string redirect_uri;
};
API_SCHEMA(OauthRedirectUriResponse, FIELD(redirect_uri));

inline constexpr Operation<EmptyRequest, OauthRedirectUriResponse> kOauthRedirectUri{{
    .name = "oauth.redirect_uri",
    .role = RequiredRole::kMember,
    .is_audited = false,
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

// The query parameters of the provider's redirect.
struct OauthFinishRequest {
  std::string state;
  std::string code;
  std::optional<std::string> error;
  std::optional<std::string> error_description;
};
API_SCHEMA(OauthFinishRequest, FIELD(state), FIELD(code), FIELD(error), FIELD(error_description));

struct OauthFinishResponse {
  std::string connection_id;
  std::string message;
  std::vector<std::string> warnings;
};
API_SCHEMA(OauthFinishResponse, FIELD(connection_id), FIELD(message), FIELD(warnings));

inline constexpr Operation<OauthFinishRequest, OauthFinishResponse> kOauthFinish{{
    .name = "oauth.finish",
    .role = RequiredRole::kMember,
}};

}  // namespace penstock::api

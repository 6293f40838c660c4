#pragma once

#include "api/operation.h"

namespace penstock::api {

struct SignInLinkResponse {
  std::string url;
  std::string origin;
  std::string message;
};
API_SCHEMA(SignInLinkResponse, FIELD(url), FIELD(origin), FIELD(message));

inline constexpr Operation<EmptyRequest, SignInLinkResponse> kUi{{
    .name = "ui",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Open the console in a browser, signed in.",
                .examples = {"penstock ui", "penstock ui --no-open"}},
}};

}  // namespace penstock::api

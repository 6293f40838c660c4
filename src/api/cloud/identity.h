#pragma once

#include "api/operation.h"

namespace penstock::api {

struct IdentityRequest {
  std::string name;
};
API_SCHEMA(IdentityRequest,
           FIELD(name, .option = "NAME", .help = "A cloud account.", .required = true));

struct IdentityResponse {
  std::string connection;
  std::string provider;
  std::string account;
  std::string principal;
  Json details;  // Provider-specific members.
};
API_SCHEMA(IdentityResponse, FIELD(connection), FIELD(provider), FIELD(account), FIELD(principal),
           FIELD(details, .flatten = true));

inline constexpr Operation<IdentityRequest, IdentityResponse> kIdentity{{
    .name = "identity",
    .command = {.summary = "Show the principal of a cloud account's credential.",
                .examples = {"connection identity aws-dev"}},
}};

}  // namespace penstock::api

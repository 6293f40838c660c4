#pragma once

#include "api/operation.h"

namespace penstock::api {

struct ConnectionsParseUrlRequest {
  std::string type;
  std::string url;
};
API_SCHEMA(ConnectionsParseUrlRequest, FIELD(type, .required = true), FIELD(url, .required = true));

struct ConnectionsParseUrlResponse {
  Map<std::string> settings;
  std::string url;  // Rebuilt from `settings`, so it contains no password.
  bool had_password = false;
  std::vector<std::string> warnings;
};
API_SCHEMA(ConnectionsParseUrlResponse, FIELD(settings), FIELD(url), FIELD(had_password),
           FIELD(warnings));

inline constexpr Operation<ConnectionsParseUrlRequest, ConnectionsParseUrlResponse>
    kConnectionsParseUrl{{
        .name = "connections.parse_url",
        .role = RequiredRole::kMember,
        .is_audited = false,
    }};

}  // namespace penstock::api

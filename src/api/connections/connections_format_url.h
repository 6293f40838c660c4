#pragma once

#include "api/operation.h"

namespace penstock::api {

struct ConnectionsFormatUrlRequest {
  std::string type;
  Map<std::string> settings;
};
API_SCHEMA(ConnectionsFormatUrlRequest, FIELD(type, .required = true), FIELD(settings));

struct ConnectionsFormatUrlResponse {
  std::string url;
};
API_SCHEMA(ConnectionsFormatUrlResponse, FIELD(url));

inline constexpr Operation<ConnectionsFormatUrlRequest, ConnectionsFormatUrlResponse>
    kConnectionsFormatUrl{{
        .name = "connections.format_url",
        .role = RequiredRole::kMember,
        .is_audited = false,
    }};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

// The payload of a setup link's one-time token.
struct SetupLinkPayload {
  std::string type;
  std::string workspace_id;
};
API_SCHEMA(SetupLinkPayload, FIELD(type, .required = true),
           FIELD(workspace_id, .name = "workspace", .required = true));

}  // namespace penstock::api

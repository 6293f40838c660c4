#pragma once

#include "api/cloud/identity.h"
#include "api/operation.h"
#include "api/query/types.h"

namespace penstock::api {

enum class CloudOperation { kIdentity, kInventory };

struct CloudRequest {
  CloudOperation operation = CloudOperation::kIdentity;
  std::string connection_id;
  ResultOptions options;
};
API_SCHEMA(CloudRequest,
           FIELD(operation, .required = true, .choices = "identity|inventory",
                 .is_audit_detail = true),
           FIELD(connection_id, .help = "Id or name.", .required = true),
           FIELD(options, .flatten = true, .hide_from_tool = true));

// Only the member for the requested operation is set.
struct CloudResponse {
  std::optional<IdentityResponse> identity;
  std::optional<QueryResponse> inventory;
};
API_SCHEMA(CloudResponse, FIELD(identity, .flatten = true), FIELD(inventory, .flatten = true));

inline constexpr Operation<CloudRequest, CloudResponse> kCloud{{
    .name = "cloud",
    .tool =
        {.name = "cloud",
         .description =
             "Get the identity of a cloud account's credential, or its resources as a relation.",
         .effect = ToolEffect::kAdditive,
         .is_long_running = true,
         .sort_order = 6},
}};

}  // namespace penstock::api

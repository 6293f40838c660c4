#pragma once

#include <string_view>

#include "catalog/connections.h"
#include "dispatch/request_context.h"

// Checks which connections a user may view and manage. authorization.h has the checks for agents.
namespace penstock {

// An admin can view every connection. A member can view those that they own or that are assigned
// to their workspaces.
Result<bool> CanViewConnection(Catalog& catalog, const Principal& caller,
                               const Connection& connection);
bool CanManageConnection(const Principal& caller, const Connection& connection);

// Both set `call.audit.connection`, and fail with `unknown_connection` if the caller cannot view
// the connection. `GetManagedConnection` fails with `not_owner` if the caller can view but not
// manage it.
Result<Connection> GetVisibleConnection(Catalog& catalog, RequestContext& call,
                                        std::string_view name_or_id);
Result<Connection> GetManagedConnection(Catalog& catalog, RequestContext& call,
                                        std::string_view name_or_id);

}  // namespace penstock

#include "services/connections/connection_ownership.h"

#include <algorithm>

#include "access/workspace_ownership.h"
#include "base/format.h"
#include "services/connections/name_validation.h"

namespace penstock {

bool CanManageConnection(const Principal& caller, const Connection& connection) {
  return caller.user.is_admin || caller.user.name == connection.owner;
}

Result<bool> CanViewConnection(Catalog& catalog, const Principal& caller,
                               const Connection& connection) {
  if (CanManageConnection(caller, connection)) return true;
  return std::ranges::any_of(
      TRY(ListAssignedWorkspaceIds(catalog, connection.id)),
      [&](const std::string& id) { return GetOwnedWorkspace(catalog, caller, id).has_value(); });
}

Result<Connection> GetVisibleConnection(Catalog& catalog, RequestContext& call,
                                        std::string_view name_or_id) {
  if (!name_or_id.starts_with("conn.")) TRY(ValidateName(name_or_id, "connection"));
  auto connection = TRY(FindConnection(catalog, name_or_id));
  if (!connection || !TRY(CanViewConnection(catalog, call.caller, *connection))) {
    return MakeError(code::kUnknownConnection,
                     Format("There is no connection named \"{}\".", name_or_id),
                     {"penstock connections list"});
  }
  call.audit.connection = connection->name;
  return std::move(*connection);
}

Result<Connection> GetManagedConnection(Catalog& catalog, RequestContext& call,
                                        std::string_view name_or_id) {
  Connection connection = TRY(GetVisibleConnection(catalog, call, name_or_id));
  if (CanManageConnection(call.caller, connection)) return connection;
  return MakeError(code::kNotOwner, Format("{} belongs to {}.", connection.name, connection.owner),
                   {"Ask its owner or an admin."});
}

}  // namespace penstock

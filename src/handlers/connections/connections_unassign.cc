#include "api/connections/connections_unassign.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsUnassign(
    RequestContext& call, const api::ConnectionAssignmentRequest& request, Catalog& catalog,
    ConnectionEditor& editor) {
  if (request.workspaces.empty())
    return MakeError(code::kUsage, "Specify at least one workspace to unassign.");
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  return editor.ApplyChanges(call, std::move(connection),
                             {.options = {.unassign = request.workspaces}}, "Unassigned");
}

}  // namespace penstock::handlers

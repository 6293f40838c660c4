#include "api/connections/connections_assign.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsAssign(
    RequestContext& call, const api::ConnectionAssignmentRequest& request, Catalog& catalog,
    ConnectionEditor& editor) {
  if (request.workspaces.empty())
    return MakeError(code::kUsage, "Specify at least one workspace to assign.");
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  return editor.ApplyChanges(call, std::move(connection),
                             {.options = {.assign = request.workspaces}}, "Assigned");
}

}  // namespace penstock::handlers

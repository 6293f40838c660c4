#include "api/connections/connections_edit.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsEdit(
    RequestContext& call, const api::ConnectionsEditRequest& request, Catalog& catalog,
    ConnectionEditor& editor) {
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  return editor.ApplyChanges(call, std::move(connection), request.changes, "Changed");
}

}  // namespace penstock::handlers

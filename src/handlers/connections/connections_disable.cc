#include "api/connections/connections_disable.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsDisable(
    RequestContext& call, const api::ConnectionRequest& request, Catalog& catalog,
    ConnectionEditor& editor) {
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  return editor.ApplyChanges(call, std::move(connection), {.options = {.enabled = false}},
                             "Disabled");
}

}  // namespace penstock::handlers

#include "api/connections/connections_enable.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsEnable(RequestContext& call,
                                                              const api::ConnectionRequest& request,
                                                              Catalog& catalog,
                                                              ConnectionEditor& editor) {
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  return editor.ApplyChanges(call, std::move(connection), {.options = {.enabled = true}},
                             "Enabled");
}

}  // namespace penstock::handlers

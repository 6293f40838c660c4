#include "api/connections/connections_add.h"

#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"

namespace penstock::handlers {

Result<api::ConnectionChangeResponse> HandleConnectionsAdd(
    RequestContext& call, const api::ConnectionsAddRequest& request, ConnectionEditor& editor) {
  return editor.ApplyChanges(
      call, {.type = request.type},
      {.name = request.name, .environment = request.environment, .options = request.options},
      "Added");
}

}  // namespace penstock::handlers

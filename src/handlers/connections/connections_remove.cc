#include "api/connections/connections_remove.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::WarningsResponse> HandleConnectionsRemove(RequestContext& call,
                                                      const api::ConnectionRequest& request,
                                                      Catalog& catalog, ConnectionEditor& editor) {
  const Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  std::vector<std::string> warnings = TRY(editor.RemoveConnection(connection));
  return api::WarningsResponse{
      .message =
          Format("Removed {} and its rules. Its queries and results are kept.", connection.name),
      .warnings = std::move(warnings)};
}

}  // namespace penstock::handlers

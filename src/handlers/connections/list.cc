#include "api/connections/list.h"

#include "dispatch/request_context.h"
#include "services/connections/guide_writer.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::AgentConnectionListResponse> HandleList(RequestContext& call,
                                                    const api::EmptyRequest& /*request*/,
                                                    GuideWriter& guide_writer) {
  api::AgentConnectionListResponse response;
  for (const auto& [connection, status] : TRY(guide_writer.SyncWorkspace(call.workspace()))) {
    response.connections.push_back(
        {.name = connection.name,
         .connection_id = connection.id,
         .display_name = connection.display_name,
         .type = connection.type,
         .status = status.status,
         .capabilities = status.capabilities,
         .workspace_path = GetPathForCaller(call.caller, GetConnectionDirectory(connection.name)),
         .fix = status.fix});
  }
  response.count = response.connections.size();
  return response;
}

}  // namespace penstock::handlers

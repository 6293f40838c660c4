#include "api/broker/status.h"

#include "access/access_control.h"
#include "base/data_directory.h"
#include "catalog/connections.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

Result<api::StatusResponse> HandleStatus(RequestContext& /*call*/,
                                         const api::EmptyRequest& /*request*/, Catalog& catalog,
                                         AccessControl& access_control,
                                         const BrokerProcess& process, const DataDirectory& home) {
  const SessionPools::SessionCounts counts = access_control.GetSessionCounts();
  const size_t workspace_count = TRY(ListWorkspaces(catalog)).size();
  const size_t connection_count = TRY(ListConnections(catalog)).size();
  return api::StatusResponse{
      .version = std::string(GetVersion()),
      .pid = getpid(),
      .home = home.root,
      .log = home.GetLogPath(),
      .uptime_seconds = static_cast<int64_t>(GetElapsedSeconds(process.start_time)),
      .workspaces = workspace_count,
      .connections = connection_count,
      .busy_sessions = counts.busy_count,
      .idle_sessions = counts.idle_count,
      .queued_calls = counts.queued_count};
}

}  // namespace penstock::handlers

#include "api/connections/connections_list.h"

#include "dispatch/request_context.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_info.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionsListResponse> HandleConnectionsList(RequestContext& call,
                                                           const api::EmptyRequest& /*request*/,
                                                           Catalog& catalog, SecretStore& secrets) {
  api::ConnectionsListResponse response;
  for (const Connection& connection : TRY(ListConnections(catalog))) {
    if (!TRY(CanViewConnection(catalog, call.caller, connection))) continue;
    response.connections.push_back(
        TRY(DescribeConnection(catalog, secrets, call.caller, connection)).summary);
  }
  response.count = response.connections.size();
  return response;
}

}  // namespace penstock::handlers

#include "api/connections/connections_show.h"

#include "dispatch/request_context.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_info.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::ConnectionsShowResponse> HandleConnectionsShow(RequestContext& call,
                                                           const api::ConnectionRequest& request,
                                                           Catalog& catalog, SecretStore& secrets) {
  const Connection connection = TRY(GetVisibleConnection(catalog, call, request.connection));
  return api::ConnectionsShowResponse{
      TRY(DescribeConnection(catalog, secrets, call.caller, connection))};
}

}  // namespace penstock::handlers

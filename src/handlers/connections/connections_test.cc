#include "api/connections/connections_test.h"

#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/connections/connection_ownership.h"
#include "services/connections/test_runner.h"

namespace penstock::handlers {

Result<api::TestResponse> HandleConnectionsTest(RequestContext& call,
                                                const api::ConnectionRequest& request,
                                                Catalog& catalog,
                                                const ConnectionAuthorizer& authorizer) {
  const Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  const AuthorizedConnection authorized_connection =
      TRY(authorizer.AuthorizeOwner(call, connection));
  return RunConnectionTest(connection.name,
                           [&] { return authorized_connection.TestConnection(call.context); });
}

}  // namespace penstock::handlers

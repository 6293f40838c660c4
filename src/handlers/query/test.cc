#include "api/query/test.h"

#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/connections/test_runner.h"
#include "services/query/duckdb_service.h"

namespace penstock::handlers {

Result<api::TestResponse> HandleTest(RequestContext& call, const api::TestRequest& request,
                                     const ConnectionAuthorizer& authorizer,
                                     const DuckdbService& duckdb) {
  if (IsDuckdb(request.name)) {
    call.audit.connection = kDuckdbName;
    return RunConnectionTest(call.audit.connection,
                             [&] { return duckdb.TestConnection(call.workspace(), call.context); });
  }
  const AuthorizedConnection access =
      TRY(authorizer.AuthorizeAgent(call, request.name, Permission::kTest));
  return RunConnectionTest(access.connection().name,
                           [&] { return access.TestConnection(call.context); });
}

}  // namespace penstock::handlers

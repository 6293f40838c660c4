#include "api/discovery/describe.h"

#include "dispatch/request_context.h"
#include "search/index.h"
#include "services/connections/authorization.h"
#include "services/query/duckdb_service.h"
#include "services/query/schema_snapshot.h"
#include "services/query/storage_query_service.h"

namespace penstock::handlers {

Result<api::DescribeResponse> HandleDescribe(RequestContext& call,
                                             const api::DescribeRequest& request,
                                             const ConnectionAuthorizer& authorizer,
                                             const DuckdbService& duckdb,
                                             const StorageQueryService& storage,
                                             search::Index& index) {
  constexpr std::chrono::seconds kTimeout(120);
  call.context = call.context.WithTimeout(kTimeout);
  if (IsDuckdb(request.name)) {
    call.audit.connection = kDuckdbName;
    return DescribeSchema(call, request,
                          {.connection = call.audit.connection,
                           .list_databases = DuckdbService::ListDatabases,
                           .list_tables = [&](const TableFilter& filter) {
                             return duckdb.ListTables(call.workspace(), filter, call.context);
                           }});
  }

  const AuthorizedConnection access =
      TRY(authorizer.AuthorizeAgent(call, request.name, Permission::kDescribe));
  SchemaSource source{.connection = access.connection().name};
  if (access.spec().category == Category::kStorage) {
    source.list_databases = [&] { return ListStorageDirectories(access, call.context); };
    source.list_tables = [&](const TableFilter& filter) {
      return storage.ListTables(call, access, filter);
    };
  } else {
    // The next search must find every table that this call returns.
    index.ExpireConnection(access.connection().id);
    source.list_databases = [&] { return access.ListDatabases(call.context); };
    source.list_tables = [&](const TableFilter& filter) {
      return access.ListTables(filter, call.context);
    };
  }
  return DescribeSchema(call, request, source);
}

}  // namespace penstock::handlers

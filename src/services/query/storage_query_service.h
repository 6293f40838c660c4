#pragma once

#include "connector_api/database.h"
#include "dispatch/request_context.h"
#include "services/connections/authorization.h"
#include "services/query/duckdb_service.h"

namespace penstock {

struct FileQuery;

// Returns the buckets, or else the top-level directories, which `describe` lists as databases.
Result<std::vector<std::string>> ListStorageDirectories(const AuthorizedConnection& access,
                                                        const Context& context);

// Queries the files of a storage connection as tables. Thread-safe.
class StorageQueryService {
 public:
  StorageQueryService(const ConnectionAuthorizer& authorizer, const DuckdbService& duckdb)
      : authorizer_(authorizer), duckdb_(duckdb) {}

  // Downloads the files that `request.operation` ({path, format, sheet, options}) selects into the
  // workspace's state directory, reads them into `sink` in the sandboxed engine, and deletes them.
  // `request.params` supplies the {{ name }} placeholders.
  Result<QueryOutcome> ExecuteQuery(const Workspace& workspace, const AuthorizedConnection& access,
                                    const QueryRequest& request, BatchSink& sink,
                                    const Context& context) const;

  // Lists the entries of the directory `filter.database`. Columns are read only for a single
  // `filter.table`.
  Result<std::vector<TableInfo>> ListTables(RequestContext& call,
                                            const AuthorizedConnection& access,
                                            const TableFilter& filter) const;

 private:
  Result<QueryOutcome> ReadFiles(const Workspace& workspace, const AuthorizedConnection& access,
                                 const FileQuery& query, const std::vector<RemoteEntry>& files,
                                 std::optional<uint64_t> row_limit, BatchSink& sink,
                                 const Context& context) const;
  Result<std::vector<ColumnInfo>> ReadFileColumns(RequestContext& call,
                                                  const AuthorizedConnection& access,
                                                  const RemoteEntry& file) const;

  const ConnectionAuthorizer& authorizer_;
  const DuckdbService& duckdb_;
};

}  // namespace penstock

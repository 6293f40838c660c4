#include "services/query/query_runner.h"

#include "access/active_call.h"
#include "services/lineage/run_history.h"
#include "services/query/query_loader.h"

namespace penstock {
namespace {

// Loads the query, assigns its run id, and copies both to `call.audit`.
Result<LoadedQuery> LoadAuditedQuery(RequestContext& call, const std::string& connection_name,
                                     const api::QueryRequest& request) {
  call.audit.detail = request.file ? *request.file : request.op_json.value_or("");
  LoadedQuery query = TRY(LoadQuery(call.workspace(), connection_name, request, call.context));
  query.provenance.run_id = query.request.run_id = GenerateRunId();
  SetAuditedQuery(call.audit, query.request);
  return query;
}

}  // namespace

Result<MaterializedResult> QueryRunner::RunQuery(RequestContext& call,
                                                 const api::QueryRequest& request,
                                                 PreviewLimits preview_limits) const {
  if (IsDuckdb(request.name)) return RunDuckdbQuery(call, request, preview_limits);

  const AuthorizedConnection access =
      TRY(authorizer_.AuthorizeAgent(call, request.name, Permission::kQuery));
  LoadedQuery query = TRY(LoadAuditedQuery(call, access.connection().name, request));
  query.provenance.SetConnection(access.connection());
  const auto produce_rows = [&](BatchSink& sink, const Context& context) -> Result<QueryOutcome> {
    if (access.spec().category != Category::kDatabase) {
      return storage_.ExecuteQuery(call.workspace(), access, query.request, sink, context);
    }
    return access.ExecuteQuery(query.request, sink, context).transform_error([&](Error error) {
      return suggester_.AddSuggestions(call, access, query.request, std::move(error));
    });
  };
  return materializer_.MaterializeResult(call, query.provenance, request.options, preview_limits,
                                         produce_rows);
}

Result<MaterializedResult> QueryRunner::RunDuckdbQuery(RequestContext& call,
                                                       const api::QueryRequest& request,
                                                       PreviewLimits preview_limits) const {
  call.audit.connection = kDuckdbName;
  LoadedQuery query = TRY(LoadAuditedQuery(call, call.audit.connection, request));
  if (query.request.operation.is_object() && query.request.text.empty()) {
    return MakeError(code::kInvalidInput,
                     "DUCKDB runs SQL: a .sql file, or `sql` in a JSON or YAML file.",
                     {"See connections/DUCKDB/SYNTAX.md."});
  }
  const DuckdbQuery duckdb_query{.sql = std::move(query.request.text),
                                 .params = std::move(query.request.params),
                                 .run_id = query.provenance.run_id,
                                 .lineage = &query.provenance.lineage};
  const auto produce_rows = [&](BatchSink& sink, const Context& context) -> Result<QueryOutcome> {
    TRY(call.active_call->BeginAudit(call.audit));
    return duckdb_.ExecuteQuery(call.workspace(), duckdb_query, sink, context);
  };
  return materializer_.MaterializeResult(call, query.provenance, request.options, preview_limits,
                                         produce_rows);
}

}  // namespace penstock

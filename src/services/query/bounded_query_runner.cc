#include "services/query/bounded_query_runner.h"

#include <algorithm>

#include "access/active_call.h"
#include "base/format.h"
#include "base/text.h"
#include "services/files/spill_cache.h"
#include "services/lineage/run_history.h"
#include "services/query/bounded_result.h"
#include "sql/lexer.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr int64_t kDefaultQueryRows = 200;
constexpr int64_t kMaxRows = 2000;
constexpr int64_t kMaxTimeoutMs = 60'000;

int64_t ClampArgument(std::string_view name, int64_t value, int64_t max_value,
                      std::vector<std::string>& warnings) {
  if (value <= max_value) return value;
  warnings.push_back(Format("`{}` was lowered to its maximum, {}.", name, max_value));
  return max_value;
}

// Restricts `db` to queries. This is not a security check: the connector's guard enforces
// read-only.
Result<> CheckIsSelect(std::string_view text, const sql::Dialect* dialect) {
  if (dialect == nullptr) return {};
  const auto tokens = sql::Lex(text, *dialect);
  if (!tokens || tokens->empty()) return {};
  const sql::Token& first = tokens->front();
  if (first.kind != sql::TokenKind::kWord || first.Is("select") || first.Is("with") ||
      first.Is("values") || first.Is("explain")) {
    return {};
  }
  return MakeError(code::kReadOnlyViolation,
                   Format("db runs one SELECT, WITH, VALUES or EXPLAIN statement, not {}.",
                          ToUpper(TruncateUtf8(first.text, 40))),
                   {"Other reads, such as SHOW, run from a file with `connection query`."});
}

void AppendColumnRow(const TableInfo& table, const ColumnInfo& column, Batch& batch) {
  std::vector<std::string> keys;
  if (column.primary_key) keys.emplace_back("primary");
  if (!column.references.empty()) keys.push_back("foreign: " + column.references);
  auto field = batch.fields.begin();
  const auto append_text = [&](const std::string& text) {
    Column& cells = (field++)->column;
    text.empty() ? cells.AppendNull() : cells.AppendBytes(text);
  };
  for (const auto* text : {&table.schema, &table.name, &column.name, &column.type})
    append_text(*text);
  (field++)->column.Append(column.nullable);
  append_text(JoinStrings(keys, ", "));
  append_text(column.comment);
}

// Returns one row for each of the first `max_rows` columns, ordered by schema and table.
Batch BuildColumnBatch(std::vector<TableInfo> tables, size_t max_rows) {
  std::ranges::sort(tables, {},
                    [](const TableInfo& table) { return std::tie(table.schema, table.name); });
  Batch batch;
  for (const std::string name :
       {"schema", "table", "column", "type", "nullable", "key", "comment"}) {
    batch.fields.push_back({name, Column({name == "nullable" ? TypeId::kBoolean : TypeId::kText})});
  }
  for (const TableInfo& table : tables) {
    for (const ColumnInfo& column : table.columns) {
      if (batch.row_count() == max_rows) return batch;
      AppendColumnRow(table, column, batch);
    }
  }
  return batch;
}

}  // namespace

Result<api::DbResponse> BoundedQueryRunner::RunRequest(RequestContext& call,
                                                       const api::DbRequest& request) const {
  const bool is_inspect = request.operation == api::DbOperation::kInspect;
  if (request.connection_id.empty()) return MakeError(code::kUsage, "`connection_id` is required.");
  if (!is_inspect && request.sql.empty()) return MakeError(code::kUsage, "`sql` is required.");
  call.audit.connection = IsDuckdb(request.connection_id) ? kDuckdbName : request.connection_id;
  call.audit.detail = is_inspect ? "inspect " + request.table : request.sql;

  std::vector<std::string> warnings;
  const int64_t max_rows =
      ClampArgument("limit", request.limit.value_or(is_inspect ? kMaxRows : kDefaultQueryRows),
                    kMaxRows, warnings);
  call.context = call.context.WithTimeout(std::chrono::milliseconds(
      ClampArgument("timeout_ms", request.timeout_ms, kMaxTimeoutMs, warnings)));
  const std::optional<AuthorizedConnection> access = TRY(AuthorizeDatabase(call, request));

  call.audit.run_id = GenerateRunId();
  Run run = BeginRun(call.caller, call.audit.run_id, "db", call.audit.connection);
  if (access) run.connection_id = access->connection().id;
  run.text = call.audit.detail;
  if (!request.params.is_null()) run.arguments["params"] = request.params;

  BoundedResult result(max_rows, request.limit ? kMaxReplyBytes : kDefaultReplyBytes);
  const auto build_response = [&](const QueryOutcome& outcome) {
    run.warnings = std::move(warnings);
    std::ranges::copy(outcome.warnings, std::back_inserter(run.warnings));
    return result.BuildResponse(call.workspace(), run);
  };
  auto response = (is_inspect ? InspectSchema(call, access, request, result)
                              : ExecuteQuery(call, access, request, result))
                      .and_then(build_response);
  if (response) call.audit.row_count = response->row_count;
  RecordRun(catalog_, std::move(run), response ? nullptr : &response.error());
  return response;
}

Result<std::optional<AuthorizedConnection>> BoundedQueryRunner::AuthorizeDatabase(
    RequestContext& call, const api::DbRequest& request) const {
  if (IsDuckdb(request.connection_id)) {
    // Restores deleted links in .penstock/. If the engine needs the directory, it reports the
    // error.
    std::ignore = OpenStateDirectory(call.workspace());
    return std::nullopt;
  }
  const Permission permission =
      request.operation == api::DbOperation::kInspect ? Permission::kDescribe : Permission::kQuery;
  AuthorizedConnection access =
      TRY(authorizer_.AuthorizeAgent(call, request.connection_id, permission));
  if (access.spec().category == Category::kDatabase) return access;
  return MakeError(code::kCapabilityDenied,
                   Format("{} is not a database.", access.connection().name),
                   {"Use the storage tool, or `connection query`, for its files."});
}

Result<QueryOutcome> BoundedQueryRunner::ExecuteQuery(
    RequestContext& call, const std::optional<AuthorizedConnection>& access,
    const api::DbRequest& request, BoundedResult& result) const {
  QueryRequest query{.text = request.sql,
                     .params = request.params,
                     .row_limit = result.GetFetchLimit(),
                     .run_id = call.audit.run_id};
  SetAuditedQuery(call.audit, query);
  if (!access) {
    TRY(call.active_call->BeginAudit(call.audit));
    return duckdb_.ExecuteQuery(call.workspace(),
                                {.sql = std::move(query.text),
                                 .params = std::move(query.params),
                                 .row_limit = query.row_limit,
                                 .select_only = true},
                                result.sink(), call.context);
  }
  TRY(CheckIsSelect(request.sql, access->spec().dialect));
  return access->ExecuteQuery(std::move(query), result.sink(), call.context)
      .transform_error([&](Error error) {
        return suggester_.AddSuggestions(call, *access, {.text = request.sql}, std::move(error));
      });
}

Result<QueryOutcome> BoundedQueryRunner::InspectSchema(
    RequestContext& call, const std::optional<AuthorizedConnection>& access,
    const api::DbRequest& request, BoundedResult& result) const {
  const TableFilter filter{
      .database = request.database, .table = request.table, .with_columns = true};
  std::vector<TableInfo> tables =
      TRY(access ? access->ListTables(filter, call.context)
                 : duckdb_.ListTables(call.workspace(), filter, call.context));
  if (tables.empty() && !filter.table.empty()) {
    return MakeError(code::kNotFound,
                     Format("{} has no table named {}.", call.audit.connection, filter.table),
                     {"Omit `table` to list all tables."});
  }
  Batch batch = BuildColumnBatch(std::move(tables), result.GetFetchLimit());
  TRY(result.sink().Write(batch));
  return QueryOutcome();
}

}  // namespace penstock

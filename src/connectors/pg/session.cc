#include "connectors/pg/session.h"

#include <algorithm>

#include "base/format.h"
#include "connector_api/statement.h"
#include "connectors/pg/dialect.h"
#include "connectors/pg/parallel_scan.h"
#include "connectors/pg/schema.h"

namespace penstock::connectors::pg {
namespace {

using TransactionMode = Connection::TransactionMode;
using Warnings = std::vector<std::string>;

constexpr size_t kMaxParameters = 65'535;  // The protocol's limit.
constexpr uint64_t kBoundedQueryChunkRows = 24;
constexpr int kFirstVersionWithRangeScans = 140'000;
constexpr auto kSmallTableCacheTtl = std::chrono::minutes(1);
constexpr size_t kMaxSmallTables = 256;

Result<> ValidateValues(std::span<const sql::Value> values) {
  if (values.size() > kMaxParameters) {
    return MakeError(code::kLimitExceeded,
                     Format("A query takes at most {} values, but {} were passed.", kMaxParameters,
                            values.size()),
                     {"Pass the values as one list, for `= ANY($1)`."});
  }
  for (const sql::Value& value : values) {
    // libpq would silently truncate the text at a NUL. `FormatLiteral` returns the error for it.
    if (value.kind == sql::Value::Kind::kText && value.text.contains('\0')) {
      TRY(sql::FormatLiteral(value, kDialect));
    }
  }
  return {};
}

Result<std::vector<ResultColumn>> RequireColumns(const Reply& reply) {
  if (reply.GetColumnCount() > 0) return GetColumns(reply);
  return MakeError(code::kQueryFailed, "The statement returns no columns.",
                   {"Select at least one column."});
}

class PostgresSession : public DatabaseSession {
 public:
  PostgresSession(Connection connection, std::string database)
      : connection_(std::move(connection)), database_(std::move(database)) {}

  Result<ConnectionTestResult> TestConnection(const Context& context) override {
    return CheckRole(connection_, context);
  }
  bool IsReusable() override { return connection_.IsReusable(); }

  // A PostgreSQL connection can query only the database that it is connected to.
  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override {
    return std::vector{database_};
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& context) override {
    if (filter.database.empty() || filter.database == database_) {
      return ReadTables(connection_, filter, context);
    }
    return MakeError(code::kNotFound,
                     Format("This connection can query only the database {}, not {}.", database_,
                            filter.database),
                     {"Use --database " + QuoteShellArgument(database_)});
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& context) override {
    sql::Statement statement = TRY(BindAndGuardStatement(request, kDialect));
    TRY(ValidateValues(statement.values));
    connection_.SetRunOptions(request.run_id, GetMaxRowBytes(request));
    const ScopeExit end_transaction([&] {
      connection_.EndTransaction();
      connection_.SetRunOptions("", kMaxRowBytes);
    });
    Warnings warnings =
        TRY(request.row_limit ? RunBoundedQuery(statement, *request.row_limit, sink, context)
                              : ImportRows(statement, request, sink, context));
    std::ranges::move(statement.warnings, std::back_inserter(warnings));
    return QueryOutcome{.warnings = std::move(warnings)};
  }

 private:
  // Reads up to `row_limit` rows in one round trip. They use the text format, which needs no
  // Describe.
  Result<Warnings> RunBoundedQuery(const sql::Statement& statement, uint64_t row_limit,
                                   BatchSink& sink, const Context& context) {
    TRY(connection_.BeginTransaction(context));
    connection_.QueueTaggedStatement(statement.text, statement.values, false);
    TRY(connection_.SubmitPipeline(TransactionMode::kRollBack, context,
                                   std::clamp<uint64_t>(row_limit, 1, kBoundedQueryChunkRows)));
    Reply reply = TRY(connection_.ReadReply(context, statement.text));
    const std::vector<ResultColumn> columns = TRY(RequireColumns(reply));
    RowReader reader(columns, types_, false);
    while (true) {
      const auto row_count = static_cast<int>(std::min<uint64_t>(reply.GetRowCount(), row_limit));
      TRY(reader.AddRows(reply, row_count, sink));
      row_limit -= row_count;
      if (row_limit == 0 || reply.GetStatus() != PGRES_TUPLES_CHUNK) break;
      reply = TRY(connection_.ReadReply(context, statement.text));
    }
    connection_.EndTransaction();
    // The rows are already read, so if the connection fails here, unknown types remain text.
    if (!HasAllTypes(types_, columns) && connection_.BeginTransaction(context) &&
        LoadTypes(connection_, TransactionMode::kRollBack, columns, types_, context)) {
      TRY(reader.ConvertColumnTypes(columns, types_));
    }
    TRY(reader.Flush(sink));
    return reader.GetWarnings();
  }

  // Reads every row. The statement is described first, to decide whether to use the binary format.
  Result<Warnings> ImportRows(const sql::Statement& statement, const QueryRequest& request,
                              BatchSink& sink, const Context& context,
                              bool allows_parallel_scan = true) {
    const auto scan =
        allows_parallel_scan ? FindParallelScanCandidate(statement, request) : std::nullopt;
    TRY(connection_.BeginTransaction(context));
    connection_.QueueDescribe(statement);
    if (scan) scan->QueueSizeProbe(connection_);
    TRY(connection_.SubmitPipeline(TransactionMode::kKeepOpen, context));
    TRY(connection_.ReadReply(context, statement.text));
    const std::vector<ResultColumn> columns =
        TRY(RequireColumns(TRY(connection_.ReadReply(context))));
    if (scan) {
      const Result<Reply> probe_reply = connection_.ReadReply(context);
      if (!probe_reply) return ImportSequentially(statement, request, sink, context);
      if (probe_reply->GetRowCount() > 0)
        return ImportInParallel(*scan, statement, request, sink, context);
      if (small_tables_.size() >= kMaxSmallTables) small_tables_.clear();
      small_tables_[scan->table] = Clock::now();
    }
    const bool is_binary = TRY(CanReadBinary(columns, context));
    RowReader reader(columns, types_, is_binary);
    connection_.QueueTaggedStatement(statement.text, statement.values, is_binary);
    TRY(connection_.SubmitPipeline(TransactionMode::kRollBack, context, reader.GetChunkRowCount()));
    TRY(reader.AddAllRows(connection_, statement.text, sink, context));
    TRY(reader.Flush(sink));
    return reader.GetWarnings();
  }

  // Restarts the import without a parallel scan. The statement has been described but has not run.
  Result<Warnings> ImportSequentially(const sql::Statement& statement, const QueryRequest& request,
                                      BatchSink& sink, const Context& context) {
    connection_.EndTransaction();
    return ImportRows(statement, request, sink, context, false);
  }

  Result<Warnings> ImportInParallel(const TableScan& scan, const sql::Statement& statement,
                                    const QueryRequest& request, BatchSink& sink,
                                    const Context& context) {
    connection_.EndTransaction();
    const auto plan = ParallelScanPlan::Create(scan, connection_, context).value_or(std::nullopt);
    if (!plan) return ImportSequentially(statement, request, sink, context);
    const bool is_binary = TRY(CanReadBinary(plan->columns, context));
    // Two readers could infer different nesting depths for an array column.
    if (HasMatchingType(plan->columns, [](const SourceType& type) { return type.is_array; })) {
      return ImportSequentially(statement, request, sink, context);
    }
    const auto run_on_spare_connection = [&](const std::function<void(Connection&)>& work) {
      request.with_spare_session([&](Session& session) {
        if (auto* spare = dynamic_cast<PostgresSession*>(&session)) work(spare->connection_);
      });
    };
    return RunParallelScan(*plan, types_, is_binary, connection_, run_on_spare_connection, sink,
                           context);
  }

  // The size probe shares the round trip of Describe. A table found to be small is not probed again
  // for `kSmallTableCacheTtl`.
  std::optional<TableScan> FindParallelScanCandidate(const sql::Statement& statement,
                                                     const QueryRequest& request) const {
    if (!request.with_spare_session || connection_.GetServerVersion() < kFirstVersionWithRangeScans)
      return {};
    auto scan = TableScan::Parse(statement);
    const auto cache_entry = scan ? small_tables_.find(scan->table) : small_tables_.end();
    if (cache_entry != small_tables_.end() &&
        Clock::now() - cache_entry->second < kSmallTableCacheTtl)
      return {};
    return scan;
  }

  bool HasMatchingType(std::span<const ResultColumn> columns,
                       bool (*predicate)(const SourceType&)) const {
    return std::ranges::any_of(columns, [&](const ResultColumn& column) {
      return predicate(types_.Find(column.oid, column.modifier).value_or(SourceType()));
    });
  }

  // libpq requests one result format for all columns, so every type needs a binary decoder.
  Result<bool> CanReadBinary(std::span<const ResultColumn> columns, const Context& context) {
    if (!HasAllTypes(types_, columns))
      TRY(LoadTypes(connection_, TransactionMode::kKeepOpen, columns, types_, context));
    return !HasMatchingType(columns,
                            [](const SourceType& type) { return !type.HasBinaryDecoder(); });
  }

  Connection connection_;
  std::string database_;
  TypeCatalog types_;
  std::map<std::string, Clock::time_point> small_tables_;
};

}  // namespace

Result<std::unique_ptr<DatabaseSession>> OpenSession(const ConnectionConfig& config,
                                                     const Context& context) {
  return std::make_unique<PostgresSession>(TRY(Connection::Open(config, context)),
                                           config.GetSetting("database"));
}

}  // namespace penstock::connectors::pg

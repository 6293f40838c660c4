#include "engine/worker/script.h"

#include "base/format.h"
#include "base/text.h"
#include "engine/worker/error_classification.h"
#include "engine/worker/host_paths.h"
#include "engine/worker/interpolation.h"
#include "engine/worker/readers/rewrite.h"
#include "engine/worker/result_sender.h"
#include "engine/worker/statement_execution.h"
#include "engine/worker/tracer.h"
#include "engine/worker/write_path_policy.h"
#include "sql/duckdb_dialect.h"

namespace penstock::engine {
namespace {

constexpr std::string_view kAttachmentsLockKey = "attached databases";

class Script {
 public:
  Script(EngineState& engine_state, duckdb_connection connection, const QueryRequest& request,
         Channel& channel, std::stop_token stop)
      : engine_state_(engine_state),
        connection_(connection),
        request_(request),
        channel_(channel),
        stop_(std::move(stop)) {}

  Result<QueryResponse> Run() {
    if (request_.sql.contains('\0'))
      return MakeError(code::kInvalidInput, "The query contains a NUL byte.");
    for (const std::string_view text :
         TRY(sql::SplitStatements(request_.sql, sql::kDuckdbDialect))) {
      statements_.push_back(TRY(Statement::Parse(text)));
    }
    if (statements_.empty())
      return MakeError(code::kInvalidInput, "The query contains no statement.");
    if (request_.is_select_only) TRY(BeginReadOnlyTransaction());

    const std::set<std::string> keys = CollectWriteLockKeys();
    if (!engine_state_.write_locks.Acquire(keys, stop_))
      return MakeError(code::kCancelled, "The query was cancelled.");
    const ScopeExit clean_up([&] {
      if (in_transaction_) std::ignore = duck::Execute(connection_, "ROLLBACK");
      if (keys.contains(std::string(kAttachmentsLockKey))) std::ignore = DetachDatabases();
      engine_state_.write_locks.Release(keys);
    });
    for (const Statement& statement : statements_) {
      if (auto result = RunStatement(statement); !result)
        return AddErrorContext(statement, result.error());
    }
    if (in_transaction_) {
      warnings_.emplace_back("The transaction had no COMMIT, so its changes were rolled back.");
    }
    std::ranges::move(reader_context_->GetWarnings(), std::back_inserter(warnings_));
    return QueryResponse{warnings_};
  }

 private:
  Result<> BeginReadOnlyTransaction() {
    if (statements_.size() > 1 || !statements_[0].IsQuery()) {
      return MakeError(
          code::kReadOnlyViolation,
          "Only one SELECT, WITH or VALUES statement, or an EXPLAIN of one, is allowed in a "
          "read-only query.",
          {"Put other statements in a file, and run `connection query DUCKDB --file F`."});
    }
    return duck::Execute(connection_, "BEGIN TRANSACTION READ ONLY");
  }

  // Returns the lock keys of the objects and paths that the script writes.
  std::set<std::string> CollectWriteLockKeys() const {
    std::set<std::string> keys;
    for (const Statement& statement : statements_) {
      const Effect& effect = statement.effect();
      const size_t command_index = statement.command_index();
      if (!effect.name.empty()) {
        keys.insert(ToLower(effect.name));
      } else if (statement.HasToken(command_index, {"attach"})) {
        keys.emplace(kAttachmentsLockKey);
      } else if (statement.HasToken(command_index, {"copy"})) {
        keys.insert(statement.UnquoteToken(statement.FindToken(command_index, {"to"}) + 1));
      } else if (statement.HasToken(command_index, {"create", "drop", "alter", "comment"})) {
        keys.emplace(statement.text());
      }
    }
    for (const Statement& statement : statements_) {
      if (statement.effect().is_temporary) keys.erase(ToLower(statement.effect().name));
    }
    return keys;
  }

  // An attached database would otherwise keep its file open until the engine exits.
  Result<> DetachDatabases() const {
    const duck::Connection connection = TRY(duck::Connect(engine_state_.database.get()));
    for (const auto& row :
         TRY(duck::QueryStrings(connection.get(),
                                "SELECT database_name FROM system.main.duckdb_databases() "
                                "WHERE NOT internal AND database_name <> 'workspace'"))) {
      TRY(duck::Execute(connection.get(), "DETACH " + QuoteByDoubling(row[0], '"')));
    }
    return {};
  }

  std::unexpected<Error> AddErrorContext(const Statement& statement, Error error) const {
    error = ClassifyError(reader_context_->RestoreError(std::move(error)));
    if (statements_.size() > 1) {
      const auto line =
          std::count(request_.sql.data(), statement.GetToken(0).text.begin(), '\n') + 1;
      error.message =
          Format("Statement {} of {}, at line {}: {}", &statement - statements_.data() + 1,
                 statements_.size(), line, error.message);
    }
    return std::unexpected(std::move(error));
  }

  Result<> RejectRelationWrite(const Effect& effect) {
    if (effect.is_temporary) temporary_names_.insert(ToLower(effect.name));
    if (temporary_names_.contains(ToLower(effect.name)) || effect.kind == "macro" ||
        effect.name.empty() || !engine_state_.views.IsRelation(effect.name)) {
      return {};
    }
    return MakeError(
        code::kQueryFailed, Format("{} is a stored result, which SQL cannot change.", effect.name),
        {Format("Use another name, or remove it with `connection drop {}`.", effect.name)});
  }

  // After USE, an unqualified name is created in the current schema, and is resolved in both that
  // schema and `main`.
  Trace TraceInCurrentSchema(const Statement& statement) const {
    Trace trace = TraceStatement(statement, connection_);
    if (BuildQualifiedName(schema_, "").empty()) return trace;
    for (const std::string& name : std::vector(trace.tables)) {
      if (!name.contains('.')) trace.tables.push_back(BuildQualifiedName(schema_, name));
    }
    Effect& effect = trace.effect;
    const bool is_unqualified =
        !effect.name.empty() && !statement.HasToken(statement.name_end_index() - 2, {"."});
    if (is_unqualified && effect.kind != "macro" && !effect.is_temporary &&
        !temporary_names_.contains(ToLower(effect.name))) {
      effect.name = BuildQualifiedName(schema_, effect.name);
    }
    return trace;
  }

  Result<> RunStatement(const Statement& statement) {
    if (stop_.stop_requested()) return MakeError(code::kCancelled, "The query was cancelled.");
    StatementNotification notification{.may_change_schema = !statement.IsQuery()};
    if (request_.is_traced) notification.trace = TraceInCurrentSchema(statement);
    TRY(channel_.Send(notification.ToJson()));
    TRY(RejectRelationWrite(statement.effect()));

    std::string text =
        TRY(EnforceWritePathPolicy(statement, engine_state_.host_workspace, connection_));
    text = TRY(RewriteHostPaths(std::move(text), engine_state_.host_workspace));
    text = TRY(WrapInterpolatedOperands(TRY(Statement::Parse(text)), connection_));
    const auto scan_context = ScanContext::Create();
    duck::QueryResult rows = TRY(StartStatement(TRY(RewriteForReaders(text, *reader_context_)),
                                                connection_, *scan_context, warnings_));
    const std::string& action = statement.effect().action;
    if (action == "begin") in_transaction_ = true;
    if (action == "commit" || action == "rollback") in_transaction_ = false;

    if (&statement != &statements_.back()) {
      TRY(DiscardRows(rows));
      if (!statement.ChangesSchema()) return {};
      schema_ =
          TRY(duck::QueryStrings(connection_, "SELECT current_database(), current_schema()")).at(0);
      return {};
    }
    const auto row_limit = static_cast<uint64_t>(request_.row_limit);
    std::ranges::move(
        TRY(SendResult(engine_state_.database.get(), std::move(rows), row_limit, channel_)),
        std::back_inserter(warnings_));
    return {};
  }

  EngineState& engine_state_;
  duckdb_connection connection_;
  const QueryRequest& request_;
  Channel& channel_;
  std::stop_token stop_;
  std::shared_ptr<ReaderContext> reader_context_ = ReaderContext::Create(stop_);
  std::vector<Statement> statements_;
  std::set<std::string> temporary_names_;
  std::vector<std::string> schema_;  // The database and the schema of the last USE.
  std::vector<std::string> warnings_;
  bool in_transaction_ = false;
};

}  // namespace

Result<QueryResponse> RunScript(EngineState& engine_state, duckdb_connection connection,
                                const QueryRequest& request, Channel& channel,
                                const std::stop_token& stop) {
  return Script(engine_state, connection, request, channel, stop).Run();
}

}  // namespace penstock::engine

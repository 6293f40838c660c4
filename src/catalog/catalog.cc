#include "catalog/catalog.h"

#include <sqlite3.h>

#include <array>
#include <atomic>
#include <map>

#include "base/background_worker.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/mutex.h"
#include "catalog/lookup_cache.h"

namespace penstock {
namespace {

constexpr auto kMigrations = std::to_array<const char*>({
#include "catalog/migrations.inc"
});

constexpr auto kDeferredWriteDelay = std::chrono::milliseconds(20);
constexpr int kCheckpointPages = 1000;

using Database = Handle<sqlite3, sqlite3_close>;
using Statement = Handle<sqlite3_stmt, sqlite3_finalize>;

std::atomic<uint64_t> lookup_version = 1;

void HandleRowChange(void* /*context*/, int /*action*/, const char* /*database*/,
                     const char* table_name, sqlite3_int64 /*row_id*/) {
  const std::string_view table = table_name;
  if (table == "users" || table == "workspaces" || table == "connections") ++lookup_version;
}

struct ParameterBinder {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view value) const {
    // A null pointer would bind NULL.
    return sqlite3_bind_text64(statement, index, value.empty() ? "" : value.data(), value.size(),
                               SQLITE_STATIC, SQLITE_UTF8);
  }
};

}  // namespace

uint64_t GetLookupVersion() { return lookup_version; }

bool Row::IsNull(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

std::string Row::GetText(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  if (text == nullptr) return {};
  return {text, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

int64_t Row::GetInteger(int column) const { return sqlite3_column_int64(statement_, column); }

double Row::GetDouble(int column) const { return sqlite3_column_double(statement_, column); }

struct Catalog::State {
  RecursiveMutex mutex;  // Also serializes the use of `database`, which has no mutex of its own.
  fs::path path;
  Database database;
  std::multimap<std::string, Statement, std::less<>> idle_statements GUARDED_BY(mutex);
  std::vector<std::function<Result<>()>> deferred_writes GUARDED_BY(mutex);
  std::atomic<int> wal_page_count = 0;  // Pages written since the last checkpoint.
  BackgroundWorker checkpoint_worker{[this] { RunCheckpoint(); }};
  std::optional<BackgroundWorker> flush_worker;

  // SQLite's automatic checkpoint would block a call on disk I/O. A second connection copies most
  // of the WAL concurrently. The remainder is copied under `mutex`, since otherwise the WAL never
  // resets.
  void RunCheckpoint() {
    constexpr const char* kCheckpoint = "PRAGMA wal_checkpoint(PASSIVE)";
    if (wal_page_count < kCheckpointPages) return;
    sqlite3* checkpoint_database = nullptr;
    sqlite3_open_v2(path.c_str(), &checkpoint_database, SQLITE_OPEN_READWRITE, nullptr);
    sqlite3_exec(Database(checkpoint_database).get(), kCheckpoint, nullptr, nullptr, nullptr);
    const RecursiveMutexLock lock(mutex);
    std::ignore = RunScript(kCheckpoint);
    wal_page_count = 0;
  }

  static int HandleCommit(void* self, sqlite3* /*database*/, const char* /*name*/, int page_count) {
    State& state = *static_cast<State*>(self);
    state.wal_page_count = page_count;
    if (page_count >= kCheckpointPages) state.checkpoint_worker.RequestRun();
    return SQLITE_OK;
  }

  std::unexpected<Error> MakeSqliteError() const {
    const int status = sqlite3_extended_errcode(database.get());
    const bool is_duplicate =
        status == SQLITE_CONSTRAINT_UNIQUE || status == SQLITE_CONSTRAINT_PRIMARYKEY;
    return MakeError(is_duplicate ? code::kAlreadyExists : code::kIoFailed,
                     Format("A catalog statement failed: {}", sqlite3_errmsg(database.get())));
  }

  bool IsOutsideTransaction() const { return sqlite3_get_autocommit(database.get()) != 0; }

  Result<> RunScript(const char* sql) const {
    if (sqlite3_exec(database.get(), sql, nullptr, nullptr, nullptr) != SQLITE_OK)
      return MakeSqliteError();
    return {};
  }
};

Catalog::Catalog() : state_(std::make_unique<State>()) {
  state_->flush_worker.emplace([this] { FlushDeferredWrites(); }, kDeferredWriteDelay);
}

Catalog::~Catalog() { state_->flush_worker.reset(); }

Result<std::unique_ptr<Catalog>> Catalog::Open(const fs::path& path) {
  return Open(path, kMigrations);
}

Result<std::unique_ptr<Catalog>> Catalog::Open(const fs::path& path,
                                               std::span<const char* const> migrations) {
  std::unique_ptr<Catalog> catalog(new Catalog);
  State& state = *catalog->state_;
  state.path = path;
  sqlite3* database = nullptr;
  const int status =
      sqlite3_open_v2(path.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  state.database.reset(database);
  if (status != SQLITE_OK) return state.MakeSqliteError();
  sqlite3_busy_timeout(database, 10'000);
  // Without the query planner stability guarantee, SQLite re-prepares some statements for each set
  // of bound values.
  sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_QPSG, 1, nullptr);

  const auto version = static_cast<size_t>(*TRY(catalog->QueryOne(
      "PRAGMA user_version", {}, [](const Row& row) { return row.GetInteger(0); })));
  if (version > migrations.size()) {
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    return MakeError("catalog_too_new",
                     Format("The catalog {} has format {}, from a newer Penstock; this version "
                            "supports up to format {}.",
                            path.string(), version, migrations.size()),
                     {"Use the newer Penstock. The catalog was not changed."});
  }
  TRY(state.RunScript(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON"));
  sqlite3_update_hook(database, HandleRowChange, nullptr);
  sqlite3_wal_hook(database, State::HandleCommit, &state);
  for (size_t migration_index = version; migration_index < migrations.size(); ++migration_index) {
    TRY(catalog->RunTransaction([&]() -> Result<> {
      TRY(state.RunScript(migrations[migration_index]));
      return state.RunScript(Format("PRAGMA user_version = {}", migration_index + 1).c_str());
    }));
  }
  return catalog;
}

Result<std::unique_ptr<Catalog>> Catalog::OpenReader() const { return Open(state_->path); }

Result<> Catalog::ForEachRow(std::string_view sql, SqlValues values,
                             const std::function<void(const Row&)>& visit) {
  const RecursiveMutexLock lock(state_->mutex);
  auto cached_statement = state_->idle_statements.find(sql);
  if (cached_statement == state_->idle_statements.end()) {
    sqlite3_stmt* prepared_statement = nullptr;
    if (sqlite3_prepare_v3(state_->database.get(), sql.data(), static_cast<int>(sql.size()),
                           SQLITE_PREPARE_PERSISTENT, &prepared_statement, nullptr) != SQLITE_OK) {
      return state_->MakeSqliteError();
    }
    cached_statement = state_->idle_statements.emplace(sql, prepared_statement);
  }
  // The statement is removed from the cache while it runs, because `visit` may execute the same
  // SQL.
  auto active_statement = state_->idle_statements.extract(cached_statement);
  sqlite3_stmt* statement = active_statement.mapped().get();
  const ScopeExit return_to_cache([&]() REQUIRES(state_->mutex) {
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    state_->idle_statements.insert(std::move(active_statement));
  });

  for (int index = 1; const SqlValue& value : values) {
    if (std::visit(ParameterBinder{statement, index++}, value) != SQLITE_OK)
      return state_->MakeSqliteError();
  }
  int status = 0;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) visit(Row(statement));
  if (status != SQLITE_DONE) return state_->MakeSqliteError();
  return {};
}

Result<> Catalog::Execute(std::string_view sql, SqlValues values) {
  return ForEachRow(sql, values, [](const Row& /*row*/) {});
}

Result<int64_t> Catalog::InsertRow(std::string_view sql, SqlValues values) {
  const RecursiveMutexLock lock(state_->mutex);
  TRY(Execute(sql, values));
  return sqlite3_last_insert_rowid(state_->database.get());
}

Result<> Catalog::RunInSavepoint(const std::function<Result<>()>& operation) {
  const bool is_outermost = state_->IsOutsideTransaction();
  bool is_committed = false;
  const ScopeExit roll_back([&] {
    if (is_committed) return;
    std::ignore = state_->RunScript(is_outermost ? "ROLLBACK" : "ROLLBACK TO work; RELEASE work");
    ++lookup_version;
  });
  TRY(Execute("SAVEPOINT work"));
  TRY(operation());
  TRY(Execute("RELEASE work"));
  is_committed = true;
  return {};
}

Result<> Catalog::RunTransaction(const std::function<Result<>()>& operation) {
  const RecursiveMutexLock lock(state_->mutex);
  // SQLite accepts `PRAGMA synchronous` only outside a transaction.
  if (!state_->IsOutsideTransaction()) return RunInSavepoint(operation);
  TRY(state_->RunScript("PRAGMA synchronous = FULL"));
  const ScopeExit restore_synchronous(
      [&] { std::ignore = state_->RunScript("PRAGMA synchronous = NORMAL"); });
  return RunInSavepoint(operation);
}

void Catalog::DeferWrite(std::function<Result<>()> operation) {
  const RecursiveMutexLock lock(state_->mutex);
  state_->deferred_writes.push_back(std::move(operation));
  state_->flush_worker->RequestRun();
}

void Catalog::FlushDeferredWrites() {
  const RecursiveMutexLock lock(state_->mutex);
  if (state_->deferred_writes.empty()) return;
  const auto log_failure = [](const Result<>& result) {
    if (!result) LogMessage("A deferred history write failed: " + result.error().message);
  };
  const auto writes = std::exchange(state_->deferred_writes, {});
  log_failure(RunInSavepoint([&] {
    for (const auto& operation : writes) log_failure(operation());
    return Result<>();
  }));
}

}  // namespace penstock

// The process in which SQLite runs. Only the broker starts it.

#include "base/confined_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/row_limit.h"
#include "connector_api/statement.h"
#include "connectors/sqlite/column_reader.h"
#include "connectors/sqlite/dialect.h"
#include "connectors/sqlite/file.h"
#include "connectors/sqlite/schema.h"
#include "connectors/sqlite/worker_vfs.h"
#include "driver_host/session_worker.h"

namespace penstock::connectors::sqlite {
namespace {

class SqliteSession final : public DatabaseSession {
 public:
  SqliteSession(std::unique_ptr<Database> database, bool in_workspace)
      : database_(std::move(database)), in_workspace_(in_workspace) {}

  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override {
    const auto rows = TRY(database_->QueryRows(
        "SELECT count(*) FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"));
    const std::string& tables = rows.front().front();
    return ConnectionTestResult{Format("Opened {} read-only with SQLite {}: {} table{}.",
                                       database_->file_name(), sqlite3_libversion(), tables,
                                       tables == "1" ? "" : "s")};
  }

  // The agent can truncate or replace the -wal and -shm files of a database in its workspace.
  bool IsReusable() override {
    return database_->IsCurrent() && !(in_workspace_ && database_->HasWal());
  }

  Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                             const Context& /*context*/) override {
    const sql::Statement bound_statement = TRY(BindAndGuardStatement(request, kDialect));
    const PreparedStatement statement =
        TRY(database_->Prepare(bound_statement.text, bound_statement.values));
    QueryOutcome outcome = TRY(StreamRows(statement.get(), request, sink));
    outcome.warnings.insert(outcome.warnings.begin(), bound_statement.warnings.begin(),
                            bound_statement.warnings.end());
    return outcome;
  }

  Result<std::vector<std::string>> ListDatabases(const Context& /*context*/) override {
    return std::vector{std::string(kMainDatabase)};
  }

  Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                            const Context& /*context*/) override {
    return ReadTables(*database_, filter);
  }

 private:
  Result<QueryOutcome> StreamRows(sqlite3_stmt* statement, const QueryRequest& request,
                                  BatchSink& sink) {
    uint64_t remaining_rows = request.row_limit.value_or(UINT64_MAX);
    const size_t max_row_bytes = GetMaxRowBytes(request);
    // The first step prepares the statement again if the schema changed, which may change columns.
    bool has_row = TRY(database_->Step(statement));
    const int column_count = sqlite3_column_count(statement);
    Batch batch;
    std::vector<ColumnReader> readers;
    for (int i = 0; i < column_count; ++i) {
      const char* declared_type = sqlite3_column_decltype(statement, i);
      batch.fields.push_back({sqlite3_column_name(statement, i), Column()});
      readers.emplace_back(declared_type == nullptr ? "" : declared_type, batch.fields.back());
    }

    for (size_t bytes = 0; has_row && remaining_rows > 0;) {
      if (batch.row_count() == Batch::kTargetRows || bytes >= Batch::kTargetBytes) {
        TRY(sink.Write(batch));
        bytes = 0;
      }
      // `ColumnReader::Append` counts one machine word for each value in addition to its bytes.
      const size_t max_bytes = bytes + max_row_bytes + column_count * sizeof(size_t);
      for (int i = 0; i < column_count; ++i) {
        bytes += readers[i].Append(sqlite3_column_value(statement, i), batch.fields[i]);
        if (bytes > max_bytes) return MakeRowTooLargeError(max_row_bytes);
      }
      has_row = --remaining_rows > 0 && TRY(database_->Step(statement));
    }
    TRY(database_->CheckSnapshot());

    QueryOutcome outcome;
    for (int i = 0; i < column_count; ++i) {
      if (auto warning = readers[i].Finish(batch.fields[i])) outcome.warnings.push_back(*warning);
    }
    TRY(sink.Write(batch));
    return outcome;
  }

  std::unique_ptr<Database> database_;
  const bool in_workspace_;
};

Result<std::unique_ptr<DatabaseSession>> OpenSession(const StringMap& settings) {
  static const Fd kDirectory = driver_host::RequestFile(kDirectorySuffix);
  if (!kDirectory) return MakeErrnoError("Cannot open the database's directory");
  const fs::path path = GetDescriptorPath(kDirectory.get()) / PercentDecode(settings.at("name"));
  InstallWorkerVfs(path);
  return std::make_unique<SqliteSession>(TRY(Database::Open(path)),
                                         settings.contains("in_workspace"));
}

void* RequireAllocation(void* block) {
  if (block == nullptr) driver_host::ExitAtMemoryLimit();
  return block;
}

void ConfigureLibrary() {
  // Each of these options removes a mutex from every allocation.
  sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  // After a failed allocation SQLite may continue, with a NULL value or a deferred error.
  static sqlite3_mem_methods default_methods;
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &default_methods);
  sqlite3_mem_methods methods = default_methods;
  methods.xMalloc = [](int size) { return RequireAllocation(default_methods.xMalloc(size)); };
  methods.xRealloc = [](void* block, int size) {
    return RequireAllocation(default_methods.xRealloc(block, size));
  };
  sqlite3_config(SQLITE_CONFIG_MALLOC, &methods);
}

}  // namespace
}  // namespace penstock::connectors::sqlite

int main(int argc, char** argv) {
  using namespace penstock;
  connectors::sqlite::ConfigureLibrary();
  driver_host::RunSessionWorker({argv, argv + argc}, connectors::sqlite::GetStoredValuePrinters(),
                                connectors::sqlite::OpenSession);
}

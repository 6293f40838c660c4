#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/runs.h"
#include "connector_api/database.h"
#include "engine/client/engine_manager.h"

namespace penstock {

struct DuckdbQuery {
  std::string sql;  // One or more statements. Paths are relative to the workspace root.
  Json params;      // An object for named placeholders, or an array for positional ones.
  std::optional<uint64_t> row_limit;
  bool select_only = false;  // If true, anything but one SELECT is a `read_only_violation`.
  // For a recorded run: the run id, and the output parameter that receives the query's inputs.
  std::string run_id;
  Lineage* lineage = nullptr;
};

// The built-in DUCKDB connection, whose queries run in the workspace's sandboxed engine.
// Thread-safe.
class DuckdbService {
 public:
  // Has the contract of `EngineManager::ExecuteQuery`.
  using EngineExecutor = std::function<Result<std::vector<std::string>>(
      const Workspace&, const EngineRequest&, BatchSink&, const Context&)>;

  DuckdbService(Catalog& catalog, EngineExecutor execute_in_engine)
      : catalog_(catalog), execute_in_engine_(std::move(execute_in_engine)) {}

  // Streams the last statement's rows to `sink` in order, without storing them, and records the
  // tables, views and macros that the query creates.
  Result<QueryOutcome> ExecuteQuery(const Workspace& workspace, const DuckdbQuery& query,
                                    BatchSink& sink, const Context& context) const;

  static std::vector<std::string> ListDatabases();

  // Lists the relations, and the tables and views that the agent created.
  Result<std::vector<TableInfo>> ListTables(const Workspace& workspace, const TableFilter& filter,
                                            const Context& context) const;

  Result<ConnectionTestResult> TestConnection(const Workspace& workspace,
                                              const Context& context) const;

 private:
  // Returns each value as a string, with "" for NULL. All columns must be VARCHAR.
  Result<std::vector<std::vector<std::string>>> QueryTextRows(const Workspace& workspace,
                                                              std::string_view sql, Json params,
                                                              const Context& context) const;

  Catalog& catalog_;
  const EngineExecutor execute_in_engine_;
};

}  // namespace penstock

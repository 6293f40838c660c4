#pragma once

#include <optional>
#include <string>
#include <vector>

#include "columnar/batch.h"
#include "connector_api/session.h"

namespace penstock {

struct QueryRequest {
  // The text of a .sql file, or the `sql` of an operation or of the `db` tool.
  std::string text;
  // The parsed .json or .yaml file, or the --op-json argument. Null for a SQL text request.
  Json operation;
  // The parameter values, in the form that `sql::BindParameters` accepts.
  Json params;
  // If set, the query stops after this many rows and does not read the remaining rows.
  std::optional<uint64_t> row_limit;
  // Letters and digits that identify the run in the audit log, or empty. A connector tags the
  // statement with it, so that the source's own log can be matched with the audit record.
  std::string run_id;
  // Runs `work` on another session of this connection if a `max_concurrency` slot is free without
  // waiting, and returns true if `work` ran. May be an empty function.
  std::function<bool(const std::function<void(Session&)>& work)> with_spare_session;
};

struct QueryOutcome {
  std::vector<std::string> warnings;
  Json fields;  // Additional envelope fields, such as `bytes_processed`. May be null.
};

struct ColumnInfo {
  std::string name;
  std::string type;  // The type name in the source's dialect.
  bool nullable = true;
  bool primary_key = false;
  std::string references;  // "schema.table.column", for a foreign key.
  std::string comment;
};

struct TableInfo {
  std::string schema;
  std::string name;
  std::string kind = "table";  // Or "view", "materialized view", ...
  std::optional<int64_t> row_estimate;
  std::string comment;
  std::vector<ColumnInfo> columns;
};

struct TableFilter {
  std::string database;  // Empty selects the connection's default database.
  std::string table;     // "table" or "schema.table", as listed. Empty selects all tables.
  bool with_columns = false;
};

class DatabaseSession : public Session {
 public:
  static constexpr Category kCategory = Category::kDatabase;

  // Runs one statement after both layers of the read-only guard, and writes its rows to `sink` in
  // order.
  [[nodiscard]] virtual Result<QueryOutcome> Query(const QueryRequest& request, BatchSink& sink,
                                                   const Context& context) = 0;

  // Returns the names of the databases that this connection can query.
  [[nodiscard]] virtual Result<std::vector<std::string>> ListDatabases(const Context& context) = 0;

  // Returns the tables that match `filter`, in any order, in a small number of round trips. Fails
  // with `not_found` for an unknown `filter.database`. An unknown `filter.table` matches no table.
  [[nodiscard]] virtual Result<std::vector<TableInfo>> ListTables(const TableFilter& filter,
                                                                  const Context& context) = 0;
};

}  // namespace penstock

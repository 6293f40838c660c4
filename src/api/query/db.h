#pragma once

#include "api/operation.h"

namespace penstock::api {

enum class DbOperation { kInspect, kQuery };

struct DbRequest {
  DbOperation operation = DbOperation::kQuery;
  // The handler requires this, and the schema does not: the tool's `list_connections` omits it.
  std::string connection_id;
  std::string sql;  // Required for `kQuery`.
  Json params;
  std::string table;
  std::string database;
  // A value above the maximum is clamped with a warning, so these two declare no `max`.
  std::optional<int64_t> limit;
  int64_t timeout_ms = 15'000;
};
API_SCHEMA(DbRequest, FIELD(operation, .choices = "inspect|query"),
           FIELD(connection_id, .help = "Id or name."), FIELD(sql, .is_audit_detail = true),
           FIELD(params, .help = "Values for $1 (PostgreSQL), ?1 (SQLite) or ? (MySQL).",
                 .tool_type = "array"),
           FIELD(table, .help = "inspect: only this table."),
           FIELD(database, .help = "inspect: another database."),
           FIELD(limit, .help = "Rows; default 200 (inspect: 2000), at most 2000.", .min = 1),
           FIELD(timeout_ms, .help = "Default 15000, at most 60000.", .min = 1));

struct DbResponse {
  std::string connection;
  std::string call_id;
  // An array of {name, type}. Like `rows`, it is serialized while it is fitted to the byte limit.
  Json columns;
  std::optional<size_t> column_count;  // Set if `columns` is truncated.
  Json rows;                           // An array of records.
  size_t row_count = 0;
  bool truncated = false;
  std::optional<std::string> spill_path;
  std::optional<size_t> returned_rows;  // Set with `spill_path`.
  std::vector<std::string> next_actions;
  std::vector<std::string> warnings;
};
API_SCHEMA(DbResponse, FIELD(connection), FIELD(call_id), FIELD(columns), FIELD(column_count),
           FIELD(rows), FIELD(row_count), FIELD(truncated), FIELD(spill_path, .nullable = true),
           FIELD(returned_rows), FIELD(next_actions, .omit_empty = true),
           FIELD(warnings, .omit_empty = true));

inline constexpr Operation<DbRequest, DbResponse> kDb{{
    .name = "db",
    .restores_state_links = false,  // Only DUCKDB and the spill cache need them, and restore them.
    .tool = {.name = "db",
             .description =
                 "Run a bounded, read-only request on a database or DUCKDB; creates no relation. "
                 "inspect returns one row per column. query runs one SELECT, WITH, VALUES or "
                 "EXPLAIN (Redis: one command). Rows that do not fit the reply are in the CSV at "
                 "spill_path, for read_file.",
             .effect = ToolEffect::kReadsSources,
             .redirect = {"list_connections", "list"},
             .sort_order = 3},
}};

}  // namespace penstock::api

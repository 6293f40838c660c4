#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "engine/protocol/trace.h"

// The messages that a `Channel` carries. Each response is the payload of an envelope. Decoding
// gives a missing or mistyped member its empty value.
namespace penstock::engine {

// Executes a script. The engine sends a `StatementNotification` before each statement, then the
// rows of the last statement, then a `QueryResponse`.
struct QueryRequest {
  std::string sql;
  int64_t row_limit = INT64_MAX;
  bool is_select_only = false;
  bool is_traced = false;  // Whether each notification has a `trace`.
};

struct StatementNotification {
  std::optional<Trace> trace;
  bool may_change_schema = false;  // The statement may create or drop a table or a view.

  static StatementNotification FromJson(const Json& message);
  Json ToJson() const;
};

struct QueryResponse {
  std::vector<std::string> warnings;

  static QueryResponse FromJson(const Json& message);
  Json ToJson() const;
};

// The view of one relation.
struct ViewDefinition {
  std::string name;
  std::string run_id;  // Empty to drop the view.
  std::string select_sql;
};

// Updates the views of relations. The engine replies with a `ViewSyncResponse`.
struct ViewSyncRequest {
  // Every relation if `is_full_sync` is true, and otherwise only the changed ones.
  std::vector<ViewDefinition> views;
  bool is_full_sync = false;
  int64_t generation = 0;  // The result store generation that `views` reflects.
};

struct ViewSyncResponse {
  bool is_complete = false;  // Whether every view was updated.
  // The qualified names of the agent's own tables and views. Only a full sync sets them.
  std::vector<std::string> user_tables;
  std::vector<std::string> user_views;

  static ViewSyncResponse FromJson(const Json& message);
  Json ToJson() const;
};

// Sets DuckDB's `memory_limit`, unless a request with a higher `sequence` has arrived. The response
// is empty.
struct MemoryLimitRequest {
  uint64_t limit_bytes = 0;
  int64_t sequence = 0;
};

using Request = std::variant<QueryRequest, ViewSyncRequest, MemoryLimitRequest>;

Json EncodeRequest(const Request& request);
Request DecodeRequest(const Json& message);

}  // namespace penstock::engine

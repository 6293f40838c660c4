#pragma once

#include "api/schema.h"

namespace penstock::api {

// The maximum `limit` of `relations`, `runs` and `runs.rows`.
inline constexpr int64_t kMaxHistoryPageSize = 1000;

// The `timeout` of `profile` and `export`.
inline constexpr std::chrono::seconds kDefaultTableScanTimeout{600};
inline constexpr int64_t kMaxTableScanTimeoutSeconds = 86'400;
inline constexpr std::string_view kTableScanTimeoutHelp = "The timeout in seconds. Default: 600.";

inline constexpr std::string_view kRelationHelp = "The relation's name.";
inline constexpr std::string_view kRelationOrTableHelp =
    "A relation, or a table or a view of DUCKDB.";

struct RelationRequest {
  std::string relation;
};
API_SCHEMA(RelationRequest, FIELD(relation, .option = "RELATION", .help = kRelationHelp,
                                  .required = true, .is_audit_detail = true));

// The run that produced a relation or a table.
struct ProducerInfo {
  std::string connection;
  std::string query_file;
  Json params;
  std::optional<int64_t> row_count;  // Set for a relation.
  std::string run_id;
  std::string updated_at;
  int64_t age_seconds = 0;
  bool stale = false;
};
API_SCHEMA(ProducerInfo, FIELD(connection), FIELD(query_file, .omit_empty = true),
           FIELD(params, .omit_empty = true), FIELD(row_count), FIELD(run_id), FIELD(updated_at),
           FIELD(age_seconds), FIELD(stale));

struct LineageNodeInfo {
  std::string name;
  std::optional<ProducerInfo> producer;  // Absent for a file, and if the run is unknown.
  std::vector<std::string> stale_reasons;
};
API_SCHEMA(LineageNodeInfo, FIELD(name), FIELD(producer, .flatten = true),
           FIELD(stale_reasons, .omit_empty = true));

}  // namespace penstock::api

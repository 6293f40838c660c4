#pragma once

#include "api/operation.h"
#include "api/query/types.h"
#include "api/relations/types.h"

namespace penstock::api {

struct RefreshRequest {
  std::string relation;
  std::optional<Duration> timeout;
};
API_SCHEMA(RefreshRequest,
           FIELD(relation, .option = "RELATION", .help = kRelationHelp, .required = true,
                 .is_audit_detail = true),
           FIELD(timeout, .option = "--timeout S",
                 .help = "The timeout of each query in seconds. Default: its recorded timeout.",
                 .max = kMaxQueryTimeoutSeconds));

enum class RefreshStepStatus { kRefreshed, kSkipped, kFailed };

struct RefreshStepResult {
  std::string run_id;
  int64_t row_count = 0;
  double execution_time = 0;  // In seconds.
};
API_SCHEMA(RefreshStepResult, FIELD(run_id), FIELD(row_count), FIELD(execution_time));

struct RefreshStepError {
  std::string error;
  std::string message;
};
API_SCHEMA(RefreshStepError, FIELD(error), FIELD(message));

struct RefreshStepReport {
  std::string name;
  std::string connection;
  RefreshStepStatus status = RefreshStepStatus::kSkipped;
  std::string query_file;
  std::optional<RefreshStepResult> result;  // Set for `kRefreshed`.
  std::optional<RefreshStepError> failure;  // Set for `kFailed`.
};
API_SCHEMA(RefreshStepReport, FIELD(name), FIELD(connection),
           FIELD(status, .choices = "refreshed|skipped|failed"),
           FIELD(query_file, .omit_empty = true), FIELD(result, .flatten = true),
           FIELD(failure, .flatten = true));

struct RefreshResponse {
  std::string relation_name;
  std::string run_id;
  int64_t row_count = 0;
  double execution_time = 0;  // In seconds.
  std::vector<RefreshStepReport> steps;
  std::vector<std::string> warnings;
};
API_SCHEMA(RefreshResponse, FIELD(relation_name), FIELD(run_id), FIELD(row_count),
           FIELD(execution_time), FIELD(steps), FIELD(warnings));

// The additional fields of a `refresh_failed` error.
struct RefreshFailureDetails {
  std::string relation_name;
  std::vector<RefreshStepReport> steps;
};
API_SCHEMA(RefreshFailureDetails, FIELD(relation_name), FIELD(steps));

// The additional field of a `lineage_incomplete` error.
struct LineageGapDetails {
  std::vector<std::string> gaps;
};
API_SCHEMA(LineageGapDetails, FIELD(gaps));

inline constexpr Operation<RefreshRequest, RefreshResponse> kRefresh{{
    .name = "refresh",
    .command = {.summary = "Re-run a relation's source queries, then each dependent query up to "
                           "the relation.",
                .description = "Each query file runs with its current text and its recorded "
                               "parameters. If one fails,\nits dependents are unchanged.",
                .examples = {"connection refresh duckdb_report"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

struct AuditRequest {
  std::optional<std::string> workspace;
  std::string user;
  std::string token;
  std::string run;
  std::string connection;
  std::string operation;
  std::string outcome;
  std::optional<int64_t> hours;
  int64_t limit = 50;
  std::optional<int64_t> before;
};
API_SCHEMA(AuditRequest,
           FIELD(workspace, .option = "--workspace W",
                 .help = "Only calls by this workspace's agent."),
           FIELD(user, .option = "--user USER", .help = "Only this user's calls, by name or id."),
           FIELD(token, .option = "--token ID", .help = "Only calls made with this token."),
           FIELD(run, .option = "--run ID", .help = "Only the record of this run."),
           FIELD(connection, .option = "--connection NAME",
                 .help = "Only calls on this connection."),
           FIELD(operation, .option = "--operation NAME",
                 .help = "Only this operation, such as query, db, shell or connections.add."),
           FIELD(outcome, .option = "--outcome CODE",
                 .help = "ok, running, interrupted, an error code, or failed for any error."),
           FIELD(hours, .option = "--hours N", .help = "Only the last N hours.", .min = 1,
                 .max = 1'000'000),
           FIELD(limit, .option = "--limit N",
                 .help = "The maximum number of records. Default: 50.", .min = 1, .max = 10'000),
           FIELD(before, .option = "--before ID",
                 .help = "Only records older than this id, for pagination.", .min = 1));

struct AuditRecordInfo {
  int64_t id = 0;
  std::string timestamp;
  std::string user;
  std::string user_id;
  std::string token_id;
  std::string transport;
  std::string workspace;
  std::string operation;
  std::string connection;
  std::string connection_id;
  std::string detail;
  std::string statement;
  std::string parameters;
  std::string run_id;
  std::optional<int64_t> row_count;
  std::string outcome;
  std::string message;
  double duration_ms = 0;
  int64_t call_count = 1;
};
API_SCHEMA(AuditRecordInfo, FIELD(id), FIELD(timestamp, .name = "at"), FIELD(user), FIELD(user_id),
           FIELD(token_id), FIELD(transport, .name = "door"), FIELD(workspace), FIELD(operation),
           FIELD(connection), FIELD(connection_id), FIELD(detail), FIELD(statement),
           FIELD(parameters), FIELD(run_id), FIELD(row_count, .nullable = true), FIELD(outcome),
           FIELD(message), FIELD(duration_ms), FIELD(call_count));

struct AuditResponse {
  size_t count = 0;
  std::vector<AuditRecordInfo> records;  // Newest first.
  bool truncated = false;
  std::optional<int64_t> next_before;  // The `before` argument of the next page.
  std::vector<std::string> next_actions;
};
API_SCHEMA(AuditResponse, FIELD(count), FIELD(records), FIELD(truncated), FIELD(next_before),
           FIELD(next_actions, .omit_empty = true));

inline constexpr Operation<AuditRequest, AuditResponse> kAudit{{
    .name = "audit",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary =
                    "Show the audit log: user, operation, connection and outcome, newest first.",
                .examples = {"penstock audit --outcome failed --hours 24"}},
}};

}  // namespace penstock::api

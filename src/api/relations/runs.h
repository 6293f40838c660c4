#pragma once

#include "api/operation.h"
#include "api/query/types.h"
#include "api/relations/types.h"

namespace penstock::api {

struct RunsRequest {
  std::optional<std::string> run_id;  // If set, the other members are ignored.
  std::string relation;
  std::string connection;
  bool failed = false;
  size_t limit = 20;
  std::string before;
};
API_SCHEMA(RunsRequest, FIELD(run_id, .option = "RUN_ID", .help = "Show this run."),
           FIELD(relation, .option = "--relation R", .help = "Only this relation's runs."),
           FIELD(connection, .option = "--connection C", .help = "Only this connection's runs."),
           FIELD(failed, .option = "--failed", .help = "Only failures."),
           FIELD(limit, .option = "--limit N", .help = "The maximum number of runs. Default: 20.",
                 .min = 1, .max = kMaxHistoryPageSize),
           FIELD(before, .option = "--before RUN_ID", .help = "Only runs older than this one."));

struct RunInfo {
  std::string run_id;
  std::string started_at;
  double duration_ms = 0;
  std::string user;
  std::string transport;
  std::string operation;
  std::string connection;
  std::string outcome;  // "ok" or the error code.
  std::string query_file;
  Json params;
  std::string relation_name;
  std::optional<int64_t> row_count;    // Set on success.
  std::optional<std::string> message;  // Set on failure.
  std::string text;
  bool text_truncated = false;
};
API_SCHEMA(RunInfo, FIELD(run_id), FIELD(started_at), FIELD(duration_ms), FIELD(user),
           FIELD(transport, .name = "door"), FIELD(operation, .name = "verb"), FIELD(connection),
           FIELD(outcome), FIELD(query_file, .omit_empty = true), FIELD(params, .omit_empty = true),
           FIELD(relation_name, .omit_empty = true), FIELD(row_count), FIELD(message), FIELD(text),
           FIELD(text_truncated, .omit_empty = true));

struct RunDetails {
  RunInfo info;
  std::vector<ResultColumn> columns;
  std::vector<std::string> warnings;
};
API_SCHEMA(RunDetails, FIELD(info, .flatten = true), FIELD(columns), FIELD(warnings));

struct RunPage {
  size_t count = 0;
  bool truncated = false;
  std::vector<RunInfo> runs;
  std::vector<std::string> next_actions;
};
API_SCHEMA(RunPage, FIELD(count), FIELD(truncated), FIELD(runs),
           FIELD(next_actions, .omit_empty = true));

struct RunsResponse {
  std::optional<RunDetails> run;  // Set if the request has `run_id`.
  std::optional<RunPage> page;    // Set otherwise.
};
API_SCHEMA(RunsResponse, FIELD(run), FIELD(page, .flatten = true));

inline constexpr Operation<RunsRequest, RunsResponse> kRuns{{
    .name = "runs",
    .is_audited = false,
    .command = {.summary =
                    "List the queries that ran, newest first, or show one with its exact text.",
                .examples = {"connection runs", "connection runs --relation shop_orders --json",
                             "connection runs --failed"}},
}};

}  // namespace penstock::api

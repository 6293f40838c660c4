#pragma once

#include <string>

#include "connector_api/database.h"
#include "http_client/client.h"
#include "sql/parameters.h"

namespace penstock::connectors::bigquery {

inline constexpr std::string_view kServiceName = "BigQuery";

// Callbacks for the HTTP client. They classify an error by BigQuery's `reason` field, which is more
// specific than the HTTP status.
bool IsTransient(const http_client::Response& response);
void RefineError(const http_client::Response& response, Error& error);

struct Dataset {
  std::string project;
  std::string name;  // Empty if there is no dataset.
};

struct JobSettings {
  std::string project;  // The project that is billed.
  std::string location;
  Dataset default_dataset;
  int64_t maximum_bytes_billed = 0;  // 0 disables the limit.
};

// Submits `statement` as a dry run, which is free, and returns the job resource. Fails with
// `read_only_violation` unless its `statementType` is SELECT.
Result<Json> SubmitDryRun(http_client::Client& client, const JobSettings& settings,
                          const sql::Statement& statement, const Context& context);

// Writes one row with the dry run's estimate of the bytes processed and its referenced tables.
Result<QueryOutcome> ExplainJob(http_client::Client& client, const JobSettings& settings,
                                const sql::Statement& statement, BatchSink& sink,
                                const Context& context);

// Submits a dry run and then runs the job. The job is cancelled if `context` ends first.
Result<QueryOutcome> RunJob(http_client::Client& client, const JobSettings& settings,
                            const sql::Statement& statement, const QueryRequest& request,
                            BatchSink& sink, const Context& context);

}  // namespace penstock::connectors::bigquery

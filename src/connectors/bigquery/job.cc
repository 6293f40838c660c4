#include "connectors/bigquery/job.h"

#include <algorithm>

#include "base/format.h"
#include "base/handle.h"
#include "base/random.h"
#include "base/text.h"
#include "connector_api/run_tag.h"
#include "connectors/bigquery/types.h"

namespace penstock::connectors::bigquery {
namespace {

constexpr int kMaxJobAttempts = 3;
constexpr size_t kMaxPageBytes = 256 << 20;

void ClassifyError(std::string_view reason, Error& error) {
  if (reason == "bytesBilledLimitExceeded") {
    error.code = code::kLimitExceeded;
    error.next_actions = {
        "Select fewer columns, or filter on the table's partition column. LIMIT does not help.",
        "Or ask the connection's owner to raise `maximum_bytes_billed`."};
  } else if (reason == "rateLimitExceeded" || reason == "quotaExceeded" ||
             reason == "jobRateLimitExceeded") {
    error.code = http_client::kRateLimited;
    error.next_actions = {"Try again later."};
  } else if (reason == "timeout") {
    error.code = code::kTimeout;
    error.next_actions = {"Narrow the query, or increase the timeout."};
  } else if (reason == "invalidQuery" || reason == "notFound") {
    error.code = code::kQueryFailed;
    error.next_actions = {"Correct the query. `connection describe` lists the tables and columns."};
  }
  // These are transient backend failures. They are retried by submitting a new job.
  error.retryable = reason == "jobBackendError" || reason == "jobInternalError" ||
                    reason == "jobRateLimitExceeded";
}

// A failed job is returned with HTTP status 200, so its `errorResult` must be checked.
Result<> CheckJobStatus(const Json& job) {
  const Json& failure = GetMember(GetMember(job, "status"), "errorResult");
  if (failure.is_null()) return {};
  auto error = MakeError(code::kQueryFailed, GetString(failure, "message"), {"Check the query."});
  ClassifyError(GetString(failure, "reason"), error.error());
  return error;
}

std::string BuildProjectPath(const JobSettings& settings) {
  return "/projects/" + PercentEncode(settings.project);
}

Json BuildJobResource(const JobSettings& settings, const sql::Statement& statement) {
  Json query{{"query", statement.text}, {"useLegacySql", false}};
  if (const Dataset& dataset = settings.default_dataset; !dataset.name.empty()) {
    query["defaultDataset"] = {{"projectId", dataset.project}, {"datasetId", dataset.name}};
  }
  for (const sql::Value& value : statement.values) {
    query["parameterMode"] = "POSITIONAL";
    query["queryParameters"].push_back(BuildQueryParameter(value));
  }
  Json job{{"jobReference", {{"projectId", settings.project}}},
           {"configuration", {{"query", std::move(query)}}}};
  if (!settings.location.empty()) job["jobReference"]["location"] = settings.location;
  return job;
}

// One query job. The client generates the job id, so the job can be cancelled and resubmitted
// idempotently even if responses are lost.
class Job {
 public:
  Job(http_client::Client& client, const JobSettings& settings)
      : client_(client), settings_(settings) {}
  Job(const Job&) = delete;

  ~Job() {
    if (!is_running_) return;
    std::ignore = client_.SendRequest({.method = "POST",
                                       .url = BuildResourcePath("jobs") + "/cancel",
                                       .query = GetLocationParameters()},
                                      http_client::MakeCleanupContext());
  }

  Result<> Start(const sql::Statement& statement, std::string_view run_id, const Context& context) {
    Json job = BuildJobResource(settings_, statement);
    job["jobReference"]["jobId"] = id_;
    Json& configuration = job["configuration"];
    configuration["labels"] = {{"source", "penstock"}};
    if (!run_id.empty()) configuration["labels"][kRunTagKey] = ToLower(run_id);
    configuration["jobTimeoutMs"] = std::to_string(context.GetRemainingTime().count() + 1000);
    if (settings_.maximum_bytes_billed > 0) {
      configuration["query"]["maximumBytesBilled"] = std::to_string(settings_.maximum_bytes_billed);
    }
    is_running_ = true;
    const http_client::Response reply =
        TRY(client_.SendRequest({.method = "POST",
                                 .url = BuildProjectPath(settings_) + "/jobs",
                                 .body = SerializeJson(job)},
                                context));
    if (reply.status == 409) return {};  // An earlier attempt already created the job.
    const Result<> status =
        reply.ok() ? CheckJobStatus(reply.ParseJsonOrNull()) : client_.MakeHttpError(reply);
    is_running_ = status || reply.status >= 500;
    return status;
  }

  Result<QueryOutcome> ReadResults(http_client::RowWriter& writer,
                                   std::optional<uint64_t> row_limit, const Context& context) {
    const http_client::Node* page = TRY(FetchPage("", row_limit, context));
    for (int poll_count = 0; (*page)["jobComplete"].text() != "true"; ++poll_count) {
      TRY(http_client::SleepBeforePoll(poll_count, context));
      page = TRY(FetchPage("", row_limit, context));
    }
    is_running_ = false;
    const auto get_number = [&](std::string_view key) {
      return ParseNumber<uint64_t>((*page)[key].text());
    };
    const std::optional<uint64_t> total_rows = get_number("totalRows");
    QueryOutcome outcome{
        .fields = {{"bytes_processed", get_number("totalBytesProcessed").value_or(0)},
                   {"cache_hit", (*page)["cacheHit"].text() == "true"},
                   {"job_id", id_}}};
    for (const Json& field : (*page)["schema"]["fields"].ToJson()) {
      writer.AddColumn(GetString(field, "name"), GetWireType(field));
    }
    for (http_client::PaginationGuard guard;;) {
      TRY(writer.AddRows((*page)["rows"]));
      const std::string token((*page)["pageToken"].text());
      if (token.empty() || writer.is_full()) break;
      TRY(guard.RecordPageToken(kServiceName, token));
      page = TRY(FetchPage(token, row_limit, context));
    }
    outcome.warnings = TRY(writer.Finish(total_rows));
    return outcome;
  }

 private:
  std::string BuildResourcePath(std::string_view collection) const {
    return Format("{}/{}/{}", BuildProjectPath(settings_), collection, id_);
  }

  http_client::KeyValuePairs GetLocationParameters() const {
    return settings_.location.empty()
               ? http_client::KeyValuePairs()
               : http_client::KeyValuePairs{{"location", settings_.location}};
  }

  Result<const http_client::Node*> FetchPage(const std::string& token,
                                             std::optional<uint64_t> row_limit,
                                             const Context& context) {
    http_client::Request request{.url = BuildResourcePath("queries"),
                                 .query = GetLocationParameters(),
                                 .max_bytes = kMaxPageBytes};
    // Without this option, timestamps are returned as floating-point seconds.
    request.query.emplace_back("formatOptions.useInt64Timestamp", "true");
    if (row_limit) request.query.emplace_back("maxResults", std::to_string(*row_limit));
    if (!token.empty()) request.query.emplace_back("pageToken", token);
    http_client::Response response = TRY(client_.FetchResponse(request, context));
    return parser_.Parse(std::move(response.body), kServiceName);
  }

  http_client::Client& client_;
  const JobSettings& settings_;
  const std::string id_ = "penstock_" + GenerateRandomHex(16);
  bool is_running_ = false;
  http_client::JsonPage parser_;
};

}  // namespace

bool IsTransient(const http_client::Response& response) {
  const std::string reason = http_client::GetGoogleErrorReason(response);
  if (reason.empty()) return http_client::IsTransientStatus(response);
  return reason == "rateLimitExceeded" || reason == "backendError" || reason == "internalError" ||
         reason == "badGateway";
}

void RefineError(const http_client::Response& response, Error& error) {
  ClassifyError(http_client::GetGoogleErrorReason(response), error);
}

Result<Json> SubmitDryRun(http_client::Client& client, const JobSettings& settings,
                          const sql::Statement& statement, const Context& context) {
  Json job = BuildJobResource(settings, statement);
  job["configuration"]["dryRun"] = true;
  Json dry_run = TRY(client.FetchJson(
      {.method = "POST", .url = BuildProjectPath(settings) + "/jobs", .body = SerializeJson(job)},
      context));
  TRY(CheckJobStatus(dry_run));
  const std::string type =
      GetString(GetMember(GetMember(dry_run, "statistics"), "query"), "statementType");
  if (type == "SELECT") return dry_run;
  return MakeError(code::kReadOnlyViolation,
                   Format("This connection is read-only: BigQuery reports the statement type {}.",
                          type.empty() ? "(none), not SELECT" : type),
                   {"Send one SELECT."});
}

Result<QueryOutcome> ExplainJob(http_client::Client& client, const JobSettings& settings,
                                const sql::Statement& statement, BatchSink& sink,
                                const Context& context) {
  const Json dry_run = TRY(SubmitDryRun(client, settings, statement, context));
  const Json& statistics = GetMember(GetMember(dry_run, "statistics"), "query");
  Column bytes({TypeId::kInt64});
  if (!bytes.AppendIfPresent(ParseNumber(GetString(statistics, "totalBytesProcessed"))))
    bytes.AppendNull();
  Column tables(MakeListType({TypeId::kText}));
  for (const Json& table : GetMember(statistics, "referencedTables")) {
    tables.child().AppendBytes(Format("{}.{}.{}", GetString(table, "projectId"),
                                      GetString(table, "datasetId"), GetString(table, "tableId")));
  }
  tables.FinishNestedValue();
  Batch batch;
  batch.fields.push_back({"total_bytes_processed", std::move(bytes)});
  batch.fields.push_back({"referenced_tables", std::move(tables)});
  TRY(sink.Write(batch));
  return QueryOutcome();
}

Result<QueryOutcome> RunJob(http_client::Client& client, const JobSettings& settings,
                            const sql::Statement& statement, const QueryRequest& request,
                            BatchSink& sink, const Context& context) {
  const std::optional<uint64_t> row_limit = request.row_limit;
  const Json dry_run = TRY(SubmitDryRun(client, settings, statement, context));
  JobSettings job_settings = settings;
  if (job_settings.location.empty()) {
    job_settings.location = GetString(GetMember(dry_run, "jobReference"), "location");
  }
  for (int attempt = 1;; ++attempt) {
    http_client::RowWriter writer(kServiceName, http_client::RowLayout::kWrapped, sink, row_limit,
                                  context);
    Job job(client, job_settings);
    Result<QueryOutcome> outcome = job.Start(statement, request.run_id, context).and_then([&] {
      return job.ReadResults(writer, row_limit, context);
    });
    if (outcome || !std::exchange(outcome.error().retryable, false) || writer.has_columns() ||
        attempt == kMaxJobAttempts) {
      return outcome;
    }
    TRY(http_client::SleepWithBackoff(attempt, context));
  }
}

}  // namespace penstock::connectors::bigquery

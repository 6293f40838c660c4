#pragma once

#include "api/schema.h"

namespace penstock::api {

inline constexpr std::string_view kJobFilterHelp = "A job's id, to see its recent runs.";

struct JobRunInfo {
  std::string started_at;
  std::string status;  // "ok", "running", "interrupted" or an error code.
  std::optional<int64_t> exit_code;
  std::optional<int64_t> duration_ms;
  std::string last_output;
  std::string log_path;
};
API_SCHEMA(JobRunInfo, FIELD(started_at), FIELD(status), FIELD(exit_code, .nullable = true),
           FIELD(duration_ms, .nullable = true), FIELD(last_output), FIELD(log_path));

struct JobInfo {
  std::string id;
  int line = 0;
  std::string schedule;
  std::string command;
  std::optional<std::string> next_due;
  std::optional<JobRunInfo> last_run;
  std::optional<std::vector<JobRunInfo>> runs;  // Set if the request names this job.
};
API_SCHEMA(JobInfo, FIELD(id), FIELD(line), FIELD(schedule), FIELD(command),
           FIELD(next_due, .nullable = true), FIELD(last_run, .nullable = true), FIELD(runs));

struct JobListResponse {
  size_t count = 0;
  std::vector<JobInfo> jobs;
};
API_SCHEMA(JobListResponse, FIELD(count), FIELD(jobs));

}  // namespace penstock::api

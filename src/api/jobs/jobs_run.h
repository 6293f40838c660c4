#pragma once

#include "api/jobs/types.h"
#include "api/operation.h"

namespace penstock::api {

struct JobsRunRequest {
  std::string job;
};
API_SCHEMA(JobsRunRequest, FIELD(job, .option = "JOB", .help = "The job's id.", .required = true));

// The failure envelope of a job that started has these fields too.
struct JobsRunResponse {
  std::string job;
  JobRunInfo run;
};
API_SCHEMA(JobsRunResponse, FIELD(job), FIELD(run, .flatten = true));

inline constexpr Operation<JobsRunRequest, JobsRunResponse> kJobsRun{{
    .name = "jobs.run",
    .command = {.summary = "Run a job now, exactly as cron would.",
                .examples = {"connection jobs run 3f9a2c41d0"}},
}};

}  // namespace penstock::api

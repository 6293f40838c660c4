#pragma once

#include "api/jobs/types.h"
#include "api/operation.h"

namespace penstock::api {

struct JobsRequest {
  std::string job;
};
API_SCHEMA(JobsRequest, FIELD(job, .option = "JOB", .help = kJobFilterHelp));

inline constexpr Operation<JobsRequest, JobListResponse> kJobs{{
    .name = "jobs",
    .is_audited = false,
    .command = {.summary = "Show the scheduled jobs, their last runs and when each is next due.",
                .examples = {"connection jobs"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/jobs/types.h"
#include "api/operation.h"

namespace penstock::api {

struct JobsListRequest {
  std::string job;
  std::optional<std::string> workspace;
};
API_SCHEMA(JobsListRequest, FIELD(job, .option = "JOB", .help = kJobFilterHelp),
           FIELD(workspace, .option = "--workspace W", .help = kWorkspaceHelp));

inline constexpr Operation<JobsListRequest, JobListResponse> kJobsList{{
    .name = "jobs.list",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "Show a workspace's scheduled jobs.",
                .examples = {"penstock jobs list --workspace analysis"}},
}};

}  // namespace penstock::api

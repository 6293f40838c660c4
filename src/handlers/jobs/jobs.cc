#include "api/jobs/jobs.h"

#include "services/jobs/job_runner.h"

namespace penstock::handlers {

Result<api::JobListResponse> HandleJobs(RequestContext& call, const api::JobsRequest& request,
                                        JobRunner& runner) {
  return runner.DescribeJobs(call.workspace(), request.job);
}

}  // namespace penstock::handlers

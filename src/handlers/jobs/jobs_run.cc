#include "api/jobs/jobs_run.h"

#include "services/jobs/job_runner.h"

namespace penstock::handlers {

Result<api::JobsRunResponse> HandleJobsRun(RequestContext& call, const api::JobsRunRequest& request,
                                           JobRunner& runner) {
  return runner.RunJob(call, request.job);
}

}  // namespace penstock::handlers

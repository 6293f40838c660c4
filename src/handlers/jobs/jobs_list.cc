#include "api/jobs/jobs_list.h"

#include "access/workspace_ownership.h"
#include "services/jobs/job_runner.h"

namespace penstock::handlers {

Result<api::JobListResponse> HandleJobsList(RequestContext& call,
                                            const api::JobsListRequest& request, Catalog& catalog,
                                            JobRunner& runner) {
  return runner.DescribeJobs(TRY(ResolveWorkspace(catalog, call.caller, request.workspace)),
                             request.job);
}

}  // namespace penstock::handlers

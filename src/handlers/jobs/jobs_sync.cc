#include "api/jobs/jobs_sync.h"

#include "dispatch/request_context.h"
#include "services/jobs/job_scheduler.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleJobsSync(RequestContext& call,
                                            const api::EmptyRequest& /*request*/,
                                            JobScheduler& scheduler) {
  TRY(scheduler.SyncHostCrontab(call.context));
  return api::MessageResponse{"The host's crontab has every workspace's jobs."};
}

}  // namespace penstock::handlers

#pragma once

#include <set>

#include "api/jobs/jobs_run.h"
#include "base/mutex.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"
#include "services/jobs/job_scheduler.h"

namespace penstock {

class JobLog;

// Runs jobs in sandboxes, and reports their runs. Thread-safe.
class JobRunner {
 public:
  JobRunner(Catalog& catalog, const JobScheduler& scheduler, const WorkspaceSockets& sockets)
      : catalog_(catalog), scheduler_(scheduler), sockets_(sockets) {}

  // Runs a job of the caller's workspace, and records the run. Fails with `job_running` if an
  // earlier run has not ended. If the job fails, the error's details hold the response.
  Result<api::JobsRunResponse> RunJob(RequestContext& call, const std::string& job_id);

  // Returns all jobs with their last runs if `job_id` is empty, and otherwise that job with all of
  // its stored runs.
  Result<api::JobListResponse> DescribeJobs(const Workspace& workspace, const std::string& job_id);

 private:
  Result<Job> GetJob(const Workspace& workspace, const std::string& job_id) const;
  Result<int> ExecuteInSandbox(RequestContext& call, const Job& job, JobLog& log) const;

  // Returns false if `job_key` is already running.
  bool MarkRunning(const std::string& job_key);
  void MarkFinished(const std::string& job_key);
  bool IsRunning(const std::string& job_key);

  Catalog& catalog_;
  const JobScheduler& scheduler_;
  const WorkspaceSockets& sockets_;
  Mutex mutex_;
  // Sandboxes exit with their broker, so this set has every running job.
  std::set<std::string> running_job_keys_ GUARDED_BY(mutex_);
};

}  // namespace penstock

#include "services/jobs/job_runner.h"

#include <cmath>

#include "access/active_call.h"
#include "api/codec.h"
#include "base/files.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/jobs.h"
#include "sandbox/shell.h"
#include "services/jobs/job_log.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr std::string_view kJobRunning = "job_running";
constexpr auto kJobTimeout = std::chrono::hours(12);

// Excludes the schedule, so that a job rescheduled during a run cannot overlap with that run.
std::string MakeJobKey(const Workspace& workspace, const Job& job) {
  return SerializeJson(Json::array({workspace.id, job.command, job.input, job.environment}));
}

api::JobRunInfo DescribeRun(const JobRun& run, bool is_running) {
  api::JobRunInfo info{.started_at = FormatIsoTime(run.started_at),
                       .status = run.outcome,
                       .exit_code = run.exit_code,
                       .last_output = run.last_output,
                       .log_path = fs::path(kStateLinkDirectory) / run.log_path};
  if (run.outcome.empty()) {
    info.status = is_running ? "running" : "interrupted";
  } else {
    info.duration_ms = std::llround(run.duration_ms);
  }
  return info;
}

}  // namespace

bool JobRunner::MarkRunning(const std::string& job_key) {
  const MutexLock lock(mutex_);
  return running_job_keys_.insert(job_key).second;
}

void JobRunner::MarkFinished(const std::string& job_key) {
  const MutexLock lock(mutex_);
  running_job_keys_.erase(job_key);
}

bool JobRunner::IsRunning(const std::string& job_key) {
  const MutexLock lock(mutex_);
  return running_job_keys_.contains(job_key);
}

Result<Job> JobRunner::GetJob(const Workspace& workspace, const std::string& job_id) const {
  for (Job& job : TRY(scheduler_.ListJobs(workspace))) {
    if (job.id == job_id) return std::move(job);
  }
  return MakeError(code::kNotFound, Format("{} has no job {}.", workspace.name, job_id),
                   {"`connection jobs` lists the jobs and their ids."});
}

Result<int> JobRunner::ExecuteInSandbox(RequestContext& call, const Job& job, JobLog& log) const {
  const Workspace& workspace = call.workspace();
  TRY(call.active_call->AuthorizeSandbox());
  const auto socket_directory = TRY(sockets_.open_sandbox_socket(call.caller));
  SandboxOptions options =
      MakeShellOptions(workspace.path, TRY(OpenStateDirectory(workspace)).root(), *socket_directory,
                       workspace.network);
  // `env` sets the job's variables, so that they take effect only after the sandbox's limits apply.
  options.command = {"/usr/bin/env", "--"};
  for (const auto& [name, value] : job.environment) options.command.push_back(name + "=" + value);
  const auto shell = job.environment.find("SHELL");
  options.command.insert(
      options.command.end(),
      {shell == job.environment.end() ? "/bin/bash" : shell->second, "-c", job.command});
  const Fd input = TRY(CreateMemoryFile(job.input));
  options.descriptors[STDIN_FILENO] = input.get();
  const auto append_output = [&](int /*stream*/, std::string_view bytes) {
    return log.Append(bytes);
  };
  return RunInSandbox(std::move(options), append_output, call.context.WithTimeout(kJobTimeout))
      .transform_error(
          [&](Error error) { return call.active_call->AddRevocationReason(std::move(error)); });
}

Result<api::JobsRunResponse> JobRunner::RunJob(RequestContext& call, const std::string& job_id) {
  const Workspace& workspace = call.workspace();
  const Job job = TRY(GetJob(workspace, job_id));
  call.audit.detail = job.id + " " + job.command;
  const std::string job_key = MakeJobKey(workspace, job);
  if (!MarkRunning(job_key)) {
    return MakeError(kJobRunning,
                     Format("The job {} is still running, so this run is skipped.", job.id));
  }
  const ScopeExit mark_finished([&] { MarkFinished(job_key); });
  TRY(call.active_call->BeginAudit(call.audit));

  const auto start_time = Clock::now();
  JobRun run{.workspace_id = workspace.id, .job_id = job.id, .started_at = GetUnixMillis()};
  run.log_path = Format("jobs/{}/{}-{}.log", job.id,
                        ReplaceAll(FormatIsoTime(run.started_at), ":", ""), GenerateRandomHex(2));
  const ConfinedDirectory state = TRY(OpenStateDirectory(workspace));
  StagedFile file = TRY(state.StageFile(run.log_path));
  TRY(file.Commit(/*is_durable=*/false));
  JobLog log(file.fd());
  TRY(SaveJobRun(catalog_, run));

  const Result<int> status = ExecuteInSandbox(call, job, log);
  const Result<> outcome = CheckExitStatus(status);
  run.outcome = outcome ? "ok" : outcome.error().code;
  if (status) run.exit_code = *status;
  run.duration_ms = GetElapsedSeconds(start_time) * 1000;
  run.last_output = log.Finish(status);
  if (!TRY(FindWorkspace(catalog_, workspace.id))) {
    return MakeError(code::kCancelled, Format("{} was removed while the job ran.", workspace.name));
  }
  TRY(SaveJobRun(catalog_, run));
  for (const std::string& old_log : TRY(DeleteOldJobRuns(catalog_, workspace.id, job.id))) {
    std::ignore = state.RemovePath(old_log);
  }

  api::JobsRunResponse response{.job = job.id, .run = DescribeRun(run, /*is_running=*/false)};
  if (outcome) return response;
  Error error = outcome.error();
  error.next_actions.push_back(Format("Read {} in {}.", response.run.log_path, workspace.name));
  error.details = api::Serialize(std::move(response));
  return std::unexpected(std::move(error));
}

Result<api::JobListResponse> JobRunner::DescribeJobs(const Workspace& workspace,
                                                     const std::string& job_id) {
  const bool is_single_job = !job_id.empty();
  const auto jobs = is_single_job ? std::vector{TRY(GetJob(workspace, job_id))}
                                  : TRY(scheduler_.ListJobs(workspace));
  api::JobListResponse response{.count = jobs.size()};
  for (const Job& job : jobs) {
    std::vector<api::JobRunInfo> runs;
    for (const JobRun& run :
         TRY(FindJobRuns(catalog_, workspace.id, job.id, is_single_job ? kMaxRunsPerJob : 1))) {
      runs.push_back(DescribeRun(run, runs.empty() && IsRunning(MakeJobKey(workspace, job))));
    }
    api::JobInfo info{
        .id = job.id, .line = job.line, .schedule = job.schedule.text(), .command = job.command};
    if (const auto next_due = job.schedule.FindNextTime(time(nullptr)))
      info.next_due = FormatIsoTime(*next_due * 1000);
    if (!runs.empty()) info.last_run = runs.front();
    if (is_single_job) info.runs = std::move(runs);
    response.jobs.push_back(std::move(info));
  }
  return response;
}

}  // namespace penstock

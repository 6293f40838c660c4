#include "api/jobs/jobs.h"

#include "api/jobs/crontab.h"
#include "api/jobs/jobs_list.h"
#include "api/jobs/jobs_run.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/options.h"
#include "cli/render.h"
#include "cron/crontab.h"
#include "ipc/envelope.h"

namespace penstock::commands::jobs {
namespace {

// Like the standard `crontab`, prints the crontab verbatim, and otherwise only warnings and errors.
Result<int> RunCrontab(Invocation& invocation) {
  if (invocation.arguments.size() > 1)
    return MakeError(code::kUsage, "Specify only one of -l, -r, - and FILE.");
  auto request = TRY(api::Decode<api::CrontabRequest>(invocation.arguments));
  const bool has_option = !invocation.arguments.empty();
  if (request.file == "-" || (!has_option && isatty(STDIN_FILENO) == 0)) {
    request.text = TRY(ReadAll(STDIN_FILENO, kMaxCrontabBytes, "The crontab"));
  } else if (!request.file.value_or("").empty() && Client::IsInSandbox()) {
    request.text = TRY(ReadFile(*request.file, kMaxCrontabBytes));
  }
  // Without an explicit `-`, empty input is a usage error and removes no job.
  if (!has_option && request.text.value_or("").empty())
    return MakeError(code::kUsage, "Specify -l, -r, - or FILE.");
  const api::CrontabResponse response =
      TRY(invocation.client.CallOperation(api::kCrontab, request));
  if (invocation.is_json_output)
    return PrintEnvelope(BuildEnvelope(api::kCrontab.spec.name, api::Encode(response)), true);
  TRY(WriteAll(STDOUT_FILENO, response.crontab.value_or("")));
  for (const std::string& warning : response.warnings.value_or(std::vector<std::string>())) {
    TRY(WriteAll(STDERR_FILENO, Format("crontab: warning: {}\n", warning)));
  }
  return 0;
}

// Returns `run` as a table row, with `last_output` reduced to its last line.
Json SummarizeRun(api::JobRunInfo run) {
  const std::string output(TrimWhitespace(run.last_output));
  run.last_output = output.substr(output.rfind('\n') + 1);
  return api::Encode(std::move(run));
}

std::string RenderJobs(const api::JobListResponse& response) {
  if (response.jobs.empty()) return "There are no jobs. Add some with `crontab` in the sandbox.";
  Json job_rows = Json::array();
  for (const api::JobInfo& job : response.jobs) {
    job_rows.push_back(api::Encode(job));
    job_rows.back().update(job.last_run ? SummarizeRun(*job.last_run)
                                        : Json{{"status", "not run yet"}});
  }
  std::string table = FormatTable(job_rows, {"id", "schedule", "command", "next_due", "started_at",
                                             "status", "exit_code", "duration_ms", "last_output"});
  const auto& runs = response.jobs.front().runs;
  if (!runs || runs->empty()) return table;
  Json run_rows = Json::array();
  for (const api::JobRunInfo& run : *runs) run_rows.push_back(SummarizeRun(run));
  return Format("{}\n\n{}", TrimWhitespace(table), FormatTable(run_rows));
}

std::string RenderRun(const api::JobsRunResponse& response) {
  Json row = SummarizeRun(response.run);
  row["job"] = response.job;
  return FormatDetails(row, {"job", "status", "duration_ms", "last_output", "log_path"});
}

Result<int> RunJobAsAgent(Invocation& invocation) {
  invocation.client.SetAgentWorkspace(GetString(invocation.arguments, "workspace"));
  const Json envelope =
      TRY(invocation.client.CallOperation(api::kJobsRun.spec.name, invocation.arguments));
  return PrintEnvelope(envelope, invocation.is_json_output,
                       DeriveCommand(api::kJobsRun, RenderRun).render);
}

}  // namespace

std::vector<Command> Declare() {
  Command crontab = DeriveCommand(api::kCrontab);
  crontab.run = RunCrontab;

  Command operator_run = DeriveCommand(api::kJobsRun);
  operator_run.program = Program::kPenstock;
  operator_run.summary = "Run a job now. Cron invokes this command.";
  operator_run.options.push_back(MakeWorkspaceOption());
  operator_run.examples = {"penstock jobs run --workspace analysis 3f9a2c41d0"};
  operator_run.run = RunJobAsAgent;

  return {crontab, operator_run, DeriveCommand(api::kJobs, RenderJobs),
          DeriveCommand(api::kJobsList, RenderJobs), DeriveCommand(api::kJobsRun, RenderRun)};
}

}  // namespace penstock::commands::jobs

#include "api/jobs/crontab.h"

#include "catalog/jobs.h"
#include "cron/crontab.h"
#include "cron/host_cron.h"
#include "services/jobs/job_runner.h"
#include "workspace/paths.h"

namespace penstock::handlers {

Result<api::CrontabResponse> HandleCrontab(RequestContext& call, const api::CrontabRequest& request,
                                           Catalog& catalog, JobScheduler& scheduler,
                                           JobRunner& runner) {
  const Workspace& workspace = call.workspace();
  std::optional<std::string> text = request.text;
  if (!text && request.file) {
    const fs::path path = TRY(MakeWorkspaceRelative(workspace, *request.file));
    text = TRY(TRY(OpenWorkspace(workspace)).ReadContents(path, kMaxCrontabBytes));
  }
  if (text) {
    // A final newline keeps `(crontab -l; echo LINE) | crontab -` from joining two lines.
    if (!text->empty() && !text->ends_with('\n')) *text += '\n';
    call.audit.detail = *text;
  } else {
    call.audit.detail = request.remove ? "-r" : "-l";
    auto stored_text = TRY(FindCrontab(catalog, workspace.id));
    if (!stored_text) {
      TRY(FindCrontabProgram());
      return MakeError(code::kNotFound, "no crontab for " + workspace.name);
    }
    if (!request.remove) return api::CrontabResponse{.crontab = std::move(stored_text)};
  }
  api::CrontabResponse response;
  response.warnings = TRY(scheduler.SetCrontab(workspace, text, call.context));
  response.jobs = TRY(runner.DescribeJobs(workspace, /*job_id=*/""));
  return response;
}

}  // namespace penstock::handlers

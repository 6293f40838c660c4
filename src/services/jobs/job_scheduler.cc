#include "services/jobs/job_scheduler.h"

#include "base/format.h"
#include "base/text.h"
#include "catalog/jobs.h"
#include "crypto/digest.h"
#include "secrets/secret_store.h"

namespace penstock {
namespace {

std::vector<Job> AssignJobIds(std::vector<CronJob> cron_jobs) {
  std::vector<Job> jobs;
  std::map<std::string, int> occurrence_counts;
  for (CronJob& job : cron_jobs) {
    const std::string line = Format("{}\n{}\n{}", job.schedule.text(), job.command, job.input);
    jobs.push_back(
        {std::move(job), EncodeHex(ComputeSha256(Format("{}\n{}", occurrence_counts[line]++, line)))
                             .substr(0, 10)});
  }
  return jobs;
}

}  // namespace

Result<std::vector<CronEntry>> JobScheduler::BuildCronEntries(
    std::string_view changed_id, const std::vector<Job>& changed_jobs) const {
  std::vector<CronEntry> entries;
  for (const Workspace& workspace : TRY(ListWorkspaces(catalog_))) {
    const auto stored_jobs = TRY(ListJobs(workspace));
    for (const Job& job : workspace.id == changed_id ? changed_jobs : stored_jobs) {
      entries.push_back({job.schedule, workspace.id, job.id, job.IsMailDisabled()});
    }
  }
  return entries;
}

Result<std::vector<Job>> JobScheduler::ListJobs(const Workspace& workspace) const {
  const std::string text = TRY(FindCrontab(catalog_, workspace.id)).value_or("");
  return AssignJobIds(TRY(ParseCrontab(text)).jobs);
}

Result<std::vector<std::string>> JobScheduler::SetCrontab(const Workspace& workspace,
                                                          const std::optional<std::string>& text,
                                                          const Context& context) {
  Crontab crontab = TRY(ParseCrontab(text.value_or("")));
  if (crontab.unsupported_setting) return std::unexpected(*crontab.unsupported_setting);
  const std::vector<Job> jobs = AssignJobIds(std::move(crontab.jobs));
  {
    const MutexLock lock(host_crontab_mutex_);
    // Removing a crontab must succeed even if cron has been uninstalled.
    if (text || FindCrontabProgram()) {
      TRY(InstallCronBlock(home_, TRY(BuildCronEntries(workspace.id, jobs)), context));
    }
    TRY(SaveCrontab(catalog_, workspace.id, text));
  }
  if (jobs.empty()) return crontab.warnings;
  std::vector<Error> errors = TRY(FindCredentialsUnavailableToJobs(workspace));
  if (const auto daemon = CheckCronDaemon(); !daemon) errors.push_back(daemon.error());
  for (const Error& error : errors) {
    crontab.warnings.push_back(error.message +
                               " The user's fix: " + JoinStrings(error.next_actions, " "));
  }
  return crontab.warnings;
}

Result<std::vector<CronEntry>> JobScheduler::ListCronEntries() const {
  return BuildCronEntries("", {});
}

Result<> JobScheduler::SyncHostCrontab(const Context& context) {
  const MutexLock lock(host_crontab_mutex_);
  return InstallCronBlock(home_, TRY(ListCronEntries()), context);
}

Result<std::vector<Error>> JobScheduler::FindCredentialsUnavailableToJobs(
    const Workspace& workspace) const {
  std::vector<Error> errors;
  for (const Connection& connection : TRY(ListAssignedConnections(catalog_, workspace.id))) {
    if (connection.environment == "production") continue;
    for (const auto& [name, source] : connection.credentials) {
      if (source.store == kFileStore || source.reference.empty()) continue;
      const char* condition =
          source.store == kKeyringStore
              ? "after a logout, since it is in the keyring"
              : "once the broker restarts, since it is in an environment variable";
      errors.push_back(
          {.code = std::string(code::kCredentialMissing),
           .message = Format("Jobs cannot read the {} of {} {}.", name, connection.name, condition),
           .next_actions = {
               Format("penstock connections edit {} --secret-name {} --secret-store file",
                      connection.name, name)}});
    }
  }
  return errors;
}

}  // namespace penstock

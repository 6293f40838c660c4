#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/data_directory.h"
#include "base/mutex.h"
#include "catalog/workspaces.h"
#include "cron/crontab.h"
#include "cron/host_cron.h"

namespace penstock {

struct Job : CronJob {
  std::string id;  // Stable while the schedule and the command are unchanged.
};

// Stores the workspaces' crontabs, and synchronizes the host's crontab with them. Thread-safe.
class JobScheduler {
 public:
  JobScheduler(Catalog& catalog, const DataDirectory& home) : catalog_(catalog), home_(home) {}

  Result<std::vector<Job>> ListJobs(const Workspace& workspace) const;

  // Replaces the workspace's crontab with `text`, or removes it if `text` is nullopt. Returns
  // warnings. On failure, the workspace's crontab and the host's crontab are unchanged.
  Result<std::vector<std::string>> SetCrontab(const Workspace& workspace,
                                              const std::optional<std::string>& text,
                                              const Context& context);

  // Returns the expected entries of the host's crontab for all workspaces.
  Result<std::vector<CronEntry>> ListCronEntries() const;
  Result<> SyncHostCrontab(const Context& context);

  // Returns an error, with a fix, for each credential that is unavailable when no user is logged
  // in.
  Result<std::vector<Error>> FindCredentialsUnavailableToJobs(const Workspace& workspace) const;

 private:
  // Uses `changed_jobs` instead of the stored jobs for the workspace `changed_id`.
  Result<std::vector<CronEntry>> BuildCronEntries(std::string_view changed_id,
                                                  const std::vector<Job>& changed_jobs) const;

  Catalog& catalog_;
  const DataDirectory& home_;
  // Held from reading the catalog until the host's crontab has been updated.
  Mutex host_crontab_mutex_;
};

}  // namespace penstock

#pragma once

#include "catalog/catalog.h"

namespace penstock {

inline constexpr int64_t kMaxRunsPerJob = 20;
inline constexpr int64_t kMaxJobRunsPerWorkspace = 2000;

struct JobRun {
  int64_t id = 0;
  std::string workspace_id;
  std::string job_id;
  int64_t started_at = 0;
  std::string outcome;  // "ok" or the error's code; empty until the run ends.
  std::optional<int64_t> exit_code;
  double duration_ms = 0;
  std::string last_output;
  std::string log_path;  // Relative to the workspace's state directory.
};

Result<std::optional<std::string>> FindCrontab(Catalog& catalog, std::string_view workspace_id);
// Deletes the workspace's crontab if `text` is nullopt.
Result<> SaveCrontab(Catalog& catalog, std::string_view workspace_id,
                     const std::optional<std::string>& text);

// Inserts `run` and sets `run.id`, or updates it if `run.id` is already set.
Result<> SaveJobRun(Catalog& catalog, JobRun& run);
// Returns up to `limit` runs, newest first.
Result<std::vector<JobRun>> FindJobRuns(Catalog& catalog, std::string_view workspace_id,
                                        std::string_view job_id, int64_t limit);
// Deletes the runs beyond `kMaxRunsPerJob` and `kMaxJobRunsPerWorkspace`, and returns their log
// paths.
Result<std::vector<std::string>> DeleteOldJobRuns(Catalog& catalog, std::string_view workspace_id,
                                                  std::string_view job_id);

}  // namespace penstock

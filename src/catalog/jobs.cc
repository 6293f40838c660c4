#include "catalog/jobs.h"

namespace penstock {
namespace {

JobRun ReadJobRun(const Row& row) {
  return {.id = row.GetInteger(0),
          .workspace_id = row.GetText(1),
          .job_id = row.GetText(2),
          .started_at = row.GetInteger(3),
          .outcome = row.GetText(4),
          .exit_code = row.IsNull(5) ? std::nullopt : std::optional(row.GetInteger(5)),
          .duration_ms = row.GetDouble(6),
          .last_output = row.GetText(7),
          .log_path = row.GetText(8)};
}

}  // namespace

Result<std::optional<std::string>> FindCrontab(Catalog& catalog, std::string_view workspace_id) {
  return catalog.QueryOne("SELECT text FROM crontabs WHERE workspace_id = ?", {workspace_id},
                          ReadFirstColumnText);
}

Result<> SaveCrontab(Catalog& catalog, std::string_view workspace_id,
                     const std::optional<std::string>& text) {
  return catalog.RunTransaction([&]() -> Result<> {
    return text ? catalog.Execute("REPLACE INTO crontabs VALUES (?, ?)", {workspace_id, *text})
                : catalog.Execute("DELETE FROM crontabs WHERE workspace_id = ?", {workspace_id});
  });
}

Result<> SaveJobRun(Catalog& catalog, JobRun& run) {
  const auto id = TRY(catalog.QueryOne(
      "REPLACE INTO job_runs VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
      {run.id, run.workspace_id, run.job_id, run.started_at, run.outcome,
       run.exit_code ? SqlValue(*run.exit_code) : nullptr, run.duration_ms, run.last_output,
       run.log_path},
      [](const Row& row) { return row.GetInteger(0); }));
  run.id = id.value_or(0);
  return {};
}

Result<std::vector<JobRun>> FindJobRuns(Catalog& catalog, std::string_view workspace_id,
                                        std::string_view job_id, int64_t limit) {
  return catalog.QueryAll(
      "SELECT * FROM job_runs WHERE workspace_id = ? AND job_id = ? ORDER BY id DESC LIMIT ?",
      {workspace_id, job_id, limit}, ReadJobRun);
}

Result<std::vector<std::string>> DeleteOldJobRuns(Catalog& catalog, std::string_view workspace_id,
                                                  std::string_view job_id) {
  return catalog.QueryAll(
      "DELETE FROM job_runs WHERE id IN (SELECT id FROM job_runs WHERE workspace_id = ?1 AND "
      "job_id = ?2 ORDER BY id DESC LIMIT -1 OFFSET ?3) OR id IN (SELECT id FROM job_runs WHERE "
      "workspace_id = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?4) RETURNING log",
      {workspace_id, job_id, kMaxRunsPerJob, kMaxJobRunsPerWorkspace}, ReadFirstColumnText);
}

}  // namespace penstock

#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/context.h"
#include "base/data_directory.h"
#include "cron/schedule.h"

// Manages the host user's crontab, in which each Penstock data directory owns one marked block.
namespace penstock {

namespace code {
inline constexpr std::string_view kCronUnavailable = "cron_unavailable";
}

// The only data about a job that is written to the host's crontab.
struct CronEntry {
  Schedule schedule;
  std::string workspace_id;
  std::string job_id;
  bool is_mail_disabled = false;
};

// Both functions fail with `cron_unavailable` and a next action that fixes the problem.
Result<fs::path> FindCrontabProgram();
Result<> CheckCronDaemon();

// Returns `crontab` with the block of `data_directory` set to `entries`. Other lines are unchanged.
std::string ReplaceCronBlock(std::string_view crontab, const DataDirectory& data_directory,
                             std::span<const CronEntry> entries);

Result<std::string> ReadHostCrontab(const Context& context);
Result<> InstallCronBlock(const DataDirectory& data_directory, std::span<const CronEntry> entries,
                          const Context& context);

}  // namespace penstock

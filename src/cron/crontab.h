#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cron/schedule.h"

namespace penstock {

inline constexpr size_t kMaxCrontabBytes = 64 << 10;
inline constexpr size_t kMaxJobs = 100;

struct CronJob {
  int line = 0;
  Schedule schedule;
  std::string command;
  std::string input;                               // The text after an unescaped %, as in cron.
  std::map<std::string, std::string> environment;  // Cron's PATH, and the settings above the line.

  // Returns whether an empty MAILTO setting applies to the job.
  bool IsMailDisabled() const {
    return environment.contains("MAILTO") && environment.at("MAILTO").empty();
  }
};

struct Crontab {
  std::vector<CronJob> jobs;
  // Warnings about lines that are valid but probably unintended.
  std::vector<std::string> warnings;
  // If set, the crontab may not be installed. An already stored crontab runs without that setting.
  std::optional<Error> unsupported_setting;
};

// An invalid line fails with `invalid_input`, and the message includes its line number.
Result<Crontab> ParseCrontab(std::string_view text);

}  // namespace penstock

// Input: a crontab.

#include "cron/crontab.h"

#include "support.h"

namespace penstock::fuzz {

void RunFuzzTarget(FuzzInput input) {
  constexpr time_t kNow = 1'709'294'400;
  const auto crontab = ParseCrontab(input.remaining());
  if (!crontab) return;
  for (const CronJob& job : crontab->jobs) {
    // `text` is written to the host's crontab, which is outside the sandbox.
    const std::string& text = job.schedule.text();
    RequireProperty(text == "@reboot" || text.find_first_not_of("0123456789*/,- ") == text.npos,
                    "a schedule contains only numeric fields", text);
    std::string_view line = text;
    const auto reparsed_schedule = Schedule::ParsePrefix(line);
    RequireProperty(reparsed_schedule && line.empty() && reparsed_schedule->text() == text,
                    "a schedule round-trips", text);
    const auto next_run_time = job.schedule.FindNextTime(kNow);
    RequireProperty(!next_run_time || *next_run_time > kNow, "the next run is in the future", text);
    RequireProperty(reparsed_schedule->FindNextTime(kNow) == next_run_time,
                    "a reparsed schedule has the same next run", text);
  }
}

}  // namespace penstock::fuzz

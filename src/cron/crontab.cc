#include "cron/crontab.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

// If `line` has the form `NAME = value`, adds it to `environment` and returns true.
bool ParseSetting(std::string_view line, std::map<std::string, std::string>& environment) {
  const size_t equals = line.find('=');
  const std::string_view name = TrimWhitespace(line.substr(0, equals));
  if (equals == line.npos || name.empty() || IsDigit(name[0]) || !IsAlphanumeric(name, "_")) {
    return false;
  }
  std::string_view value = TrimWhitespace(line.substr(equals + 1));
  if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0]) {
    value = value.substr(1, value.size() - 2);
  }
  environment[std::string(name)] = value;
  return true;
}

// The first unescaped % ends the command, and each later one becomes a newline in `job.input`.
void SplitAtPercent(std::string_view text, CronJob& job) {
  std::string* output = &job.command;
  for (size_t index = 0; index < text.size(); ++index) {
    if (text[index] == '\\' && index + 1 < text.size()) {
      if (text[++index] != '%') *output += '\\';
      *output += text[index];
    } else if (text[index] != '%') {
      *output += text[index];
    } else if (std::exchange(output, &job.input) == &job.input) {
      job.input += '\n';
    }
  }
  if (output == &job.input && !job.input.ends_with('\n')) job.input += '\n';
}

std::vector<std::string> ListJobWarnings(const CronJob& job) {
  std::vector<std::string> warnings;
  if (!job.input.empty()) {
    warnings.emplace_back(
        "an unescaped % ends the command, and the rest is its standard input. Write \\% for a "
        "literal %.");
  }
  const bool calls_bare_name = ContainsString(SplitString(job.command, ' '), "connection");
  if (calls_bare_name && !job.environment.at("PATH").contains("/usr/local/bin")) {
    warnings.emplace_back("`connection` is not on cron's PATH. Write /usr/local/bin/connection.");
  }
  if (job.environment.contains("CRON_TZ")) {
    warnings.emplace_back("CRON_TZ has no effect. Schedules are in the host's time zone.");
  }
  if (!job.schedule.IsReboot() && !job.schedule.FindNextTime(time(nullptr))) {
    warnings.emplace_back("the schedule matches no date, so the job never runs.");
  }
  return warnings;
}

Result<CronJob> ParseJob(std::string_view line) {
  CronJob job{.schedule = TRY(Schedule::ParsePrefix(line))};
  SplitAtPercent(line, job);
  if (job.command.empty()) return MakeError(code::kInvalidInput, "the command is missing");
  return job;
}

}  // namespace

Result<Crontab> ParseCrontab(std::string_view text) {
  if (text.size() > kMaxCrontabBytes) {
    return MakeError(code::kLimitExceeded,
                     Format("The crontab has {} bytes; the limit is {}.", text.size(),
                            FormatByteSize(kMaxCrontabBytes)),
                     {"Move long commands into files under scripts/."});
  }
  Crontab crontab;
  std::map<std::string, std::string> environment = {{"PATH", "/usr/bin:/bin"}};
  int line_number = 0;
  for (const std::string& raw_line : SplitString(text, '\n')) {
    const auto make_line_error = [&](std::string_view cause) {
      return MakeError(code::kInvalidInput, Format("Crontab line {}: {}.", line_number, cause),
                       {"The crontab is unchanged. The format of a job line is: minute hour day "
                        "month weekday command"});
    };
    ++line_number;
    const std::string_view line = TrimWhitespace(raw_line);
    if (line.contains('\0')) return make_line_error("it contains a NUL byte");
    if (line.empty() || line.starts_with('#')) continue;
    if (ParseSetting(line, environment)) {
      for (const char* name : {"MAILTO", "MAILFROM"}) {
        const auto setting = environment.find(name);
        if (crontab.unsupported_setting || setting == environment.end() || setting->second.empty())
          continue;
        crontab.unsupported_setting =
            Error{.code = std::string(code::kInvalidInput),
                  .message = Format(
                      "Crontab line {}: {} cannot be set to an address, because a workspace may "
                      "not send mail from the host.",
                      line_number, name),
                  .next_actions = {"The crontab is unchanged. Remove the line: cron mails failures "
                                   "to the operator, and "
                                   "`connection jobs` shows each run's output.",
                                   R"(MAILTO="" disables that mail.)"}};
      }
      continue;
    }
    auto job = ParseJob(line);
    if (!job) return make_line_error(job.error().message);
    if (crontab.jobs.size() == kMaxJobs) {
      return MakeError(code::kLimitExceeded,
                       Format("The crontab exceeds the limit of {} jobs.", kMaxJobs));
    }
    job->line = line_number;
    job->environment = environment;
    for (const std::string& warning : ListJobWarnings(*job)) {
      crontab.warnings.push_back(Format("Line {}: {}", line_number, warning));
    }
    crontab.jobs.push_back(*std::move(job));
  }
  return crontab;
}

}  // namespace penstock

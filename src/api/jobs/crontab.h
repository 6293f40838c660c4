#pragma once

#include "api/jobs/types.h"
#include "api/operation.h"

namespace penstock::api {

// The first of `text`, `file` and `remove` that is set applies. With none, the crontab is returned.
struct CrontabRequest {
  std::optional<std::string> text;
  std::optional<std::string> file;
  bool list = false;
  bool remove = false;
};
API_SCHEMA(CrontabRequest, FIELD(text),
           FIELD(file, .option = "FILE", .help = "The new crontab, or - for standard input."),
           FIELD(list, .option = "-l,--list", .help = "Print the crontab."),
           FIELD(remove, .option = "-r,--remove", .help = "Remove the crontab."));

// A request that changes the crontab sets `jobs` and `warnings`. Any other sets `crontab`.
struct CrontabResponse {
  std::optional<std::string> crontab;
  std::optional<JobListResponse> jobs;
  std::optional<std::vector<std::string>> warnings;
};
API_SCHEMA(CrontabResponse, FIELD(crontab), FIELD(jobs, .flatten = true), FIELD(warnings));

inline constexpr Operation<CrontabRequest, CrontabResponse> kCrontab{{
    .name = "crontab",
    .command = {.summary = "Show, replace or remove this workspace's crontab.",
                .description =
                    "In the sandbox, `crontab` is this command. Jobs run there, from /workspace, "
                    "with PATH=/usr/bin:/bin.",
                .examples = {"crontab -l",
                             "echo '0 6 * * * python3 scripts/report.py' | crontab -"}},
}};

}  // namespace penstock::api

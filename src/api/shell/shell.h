#pragma once

#include "api/operation.h"

namespace penstock::api {

inline constexpr int64_t kMaxShellTimeoutSeconds = 3600;

struct ShellRequest {
  std::string command;
  Duration timeout = std::chrono::seconds(30);
};
API_SCHEMA(ShellRequest, FIELD(command, .required = true, .is_audit_detail = true),
           FIELD(timeout, .help = "Seconds; default 30, at most 3600.",
                 .max = kMaxShellTimeoutSeconds));

// A failure envelope has these fields too, if the command started.
struct ShellResponse {
  std::optional<int> exit_code;
  std::string stdout_text;
  bool stdout_truncated = false;
  std::string stdout_path;  // The file with the complete output, if it is truncated.
  std::string stderr_text;
  bool stderr_truncated = false;
  std::string stderr_path;
  double execution_time = 0;
  bool timed_out = false;
};
API_SCHEMA(ShellResponse, FIELD(exit_code, .nullable = true), FIELD(stdout_text, .name = "stdout"),
           FIELD(stdout_truncated, .omit_empty = true), FIELD(stdout_path, .omit_empty = true),
           FIELD(stderr_text, .name = "stderr"), FIELD(stderr_truncated, .omit_empty = true),
           FIELD(stderr_path, .omit_empty = true), FIELD(execution_time),
           FIELD(timed_out, .omit_empty = true));

inline constexpr Operation<ShellRequest, ShellResponse> kShell{{
    .name = "shell",
    .tool =
        {.name = "workspace_shell",
         .description =
             "Run bash in a sandbox, from /workspace, with python3, crontab and the `connection` "
             "command (see `connection --help`; add --json). Only /workspace persists. Output past "
             "30,000 characters is truncated and saved to a file.",
         .effect = ToolEffect::kUnrestricted,
         .is_long_running = true,
         .sort_order = 2},
}};

}  // namespace penstock::api

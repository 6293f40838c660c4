#pragma once

#include "api/operation.h"

namespace penstock::api {

struct StatusResponse {
  bool running = true;
  std::string version;
  int pid = 0;
  std::string home;
  std::string log;
  int64_t uptime_seconds = 0;
  size_t workspaces = 0;
  size_t connections = 0;
  size_t busy_sessions = 0;
  size_t idle_sessions = 0;
  size_t queued_calls = 0;
};
API_SCHEMA(StatusResponse, FIELD(running), FIELD(version), FIELD(pid), FIELD(home), FIELD(log),
           FIELD(uptime_seconds), FIELD(workspaces), FIELD(connections), FIELD(busy_sessions),
           FIELD(idle_sessions), FIELD(queued_calls));

inline constexpr Operation<EmptyRequest, StatusResponse> kStatus{{
    .name = "status",
    .role = RequiredRole::kAdmin,
    .is_audited = false,
    .command = {.summary = "Show the broker's status, and start it if it is not running.",
                .description = "Like every command, it sends the broker the current values of the "
                               "environment variables that connections reference.",
                .examples = {"penstock status"}},
}};

}  // namespace penstock::api

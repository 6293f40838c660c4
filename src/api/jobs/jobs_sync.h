#pragma once

#include "api/operation.h"

namespace penstock::api {

inline constexpr Operation<EmptyRequest, MessageResponse> kJobsSync{{
    .name = "jobs.sync",
    .role = RequiredRole::kAdmin,
    .command = {.summary = "Write every workspace's jobs to the host's crontab again.",
                .description =
                    "Use it after the host's crontab was lost, or the installation was moved.",
                .examples = {"penstock jobs sync"}},
}};

}  // namespace penstock::api

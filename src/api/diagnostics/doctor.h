#pragma once

#include "api/operation.h"

namespace penstock::api {

struct HealthCheckInfo {
  std::string check;
  std::string status;
  std::string message;
  std::string fix;
};
API_SCHEMA(HealthCheckInfo, FIELD(check), FIELD(status, .choices = "ok|warning|failed"),
           FIELD(message), FIELD(fix));

// If a check has failed, these are the details of a `checks_failed` error.
struct DoctorResponse {
  std::vector<HealthCheckInfo> checks;
};
API_SCHEMA(DoctorResponse, FIELD(checks));

inline constexpr Operation<EmptyRequest, DoctorResponse> kDoctor{{
    .name = "doctor",
    .role = RequiredRole::kAdmin,
    .is_audited = false,
    .command = {.summary =
                    "Check the sandbox, the keyring, cron and each credential, and suggest fixes.",
                .examples = {"penstock doctor"}},
}};

}  // namespace penstock::api

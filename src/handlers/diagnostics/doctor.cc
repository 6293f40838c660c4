#include "api/diagnostics/doctor.h"

#include <algorithm>

#include "api/codec.h"
#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/diagnostics/health_checker.h"

namespace penstock::handlers {

Result<api::DoctorResponse> HandleDoctor(RequestContext& call, const api::EmptyRequest& /*request*/,
                                         HealthChecker& checker) {
  api::DoctorResponse response{.checks = TRY(checker.RunChecks(call))};
  const auto failure_count =
      std::ranges::count(response.checks, "failed", &api::HealthCheckInfo::status);
  if (failure_count == 0) return response;
  auto failure = MakeError(kChecksFailed,
                           Format("{} of {} checks failed.", failure_count, response.checks.size()),
                           {"Apply each check's fix, and run `penstock doctor` again."});
  failure.error().details = api::Serialize(std::move(response));
  return failure;
}

}  // namespace penstock::handlers

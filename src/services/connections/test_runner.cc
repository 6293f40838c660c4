#include "services/connections/test_runner.h"

namespace penstock {

Result<api::TestResponse> RunConnectionTest(
    const std::string& name, const std::function<Result<ConnectionTestResult>()>& test) {
  const auto start_time = Clock::now();
  ConnectionTestResult result = TRY(test());
  const auto duration = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start_time);
  return api::TestResponse{.connection = name,
                           .message = std::move(result.message),
                           .duration_ms = duration.count(),
                           .warnings = std::move(result.warnings)};
}

}  // namespace penstock

#pragma once

#include <functional>

#include "api/connections/test_types.h"
#include "connector_api/session.h"

namespace penstock {

// Runs `test` for the connection `name`, and measures its duration.
Result<api::TestResponse> RunConnectionTest(
    const std::string& name, const std::function<Result<ConnectionTestResult>()>& test);

}  // namespace penstock

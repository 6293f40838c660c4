#pragma once

#include <vector>

#include "api/diagnostics/doctor.h"
#include "catalog/catalog.h"
#include "dispatch/request_context.h"

namespace penstock {

class ConnectionAuthorizer;
class JobScheduler;
class ResultStore;
struct DataDirectory;

inline constexpr std::string_view kChecksFailed = "checks_failed";

// Runs the checks of `penstock doctor`. Thread-safe.
class HealthChecker {
 public:
  HealthChecker(Catalog& catalog, const ConnectionAuthorizer& authorizer, JobScheduler& scheduler,
                ResultStore& results, const DataDirectory& data_directory)
      : catalog_(catalog),
        authorizer_(authorizer),
        scheduler_(scheduler),
        results_(results),
        data_directory_(data_directory) {}

  // Checks the sandbox, the keyring, cron, each credential and each workspace's stored data. A
  // failed check is an element of the result, not an error.
  Result<std::vector<api::HealthCheckInfo>> RunChecks(RequestContext& call);

 private:
  Catalog& catalog_;
  const ConnectionAuthorizer& authorizer_;
  JobScheduler& scheduler_;
  ResultStore& results_;
  const DataDirectory& data_directory_;
};

}  // namespace penstock

#include "broker/services.h"
#include "dispatch/dependencies.h"
#include "services/auth/authenticator.h"
#include "services/connections/authorization.h"
#include "services/jobs/job_runner.h"
#include "services/shell/open_shells.h"

namespace penstock {

void CreateCoreServices(Dependencies& dependencies) {
  auto& catalog = dependencies.Get<Catalog>();
  dependencies.Create<ConnectionAuthorizer>(catalog);
  dependencies.Create<Authenticator>(catalog, dependencies.Get<AuditLog>());
  dependencies.Create<OpenShellTracker>();
  auto& scheduler = dependencies.Create<JobScheduler>(catalog, dependencies.Get<DataDirectory>());
  dependencies.Create<JobRunner>(catalog, scheduler, dependencies.Get<WorkspaceSockets>());
}

}  // namespace penstock

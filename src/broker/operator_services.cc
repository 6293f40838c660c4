#include "broker/services.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/dependencies.h"
#include "engine/client/engine_manager.h"
#include "results/store.h"
#include "search/index.h"
#include "secrets/secret_store.h"
#include "services/auth/token_manager.h"
#include "services/auth/user_manager.h"
#include "services/connections/connection_editor.h"
#include "services/connections/demo_installer.h"
#include "services/connections/guide_writer.h"
#include "services/connections/oauth_flow.h"
#include "services/diagnostics/health_checker.h"
#include "services/jobs/job_scheduler.h"
#include "services/workspaces/workspace_manager.h"

namespace penstock {

void CreateOperatorServices(Dependencies& dependencies) {
  auto& catalog = dependencies.Get<Catalog>();
  auto& secrets = dependencies.Get<SecretStore>();
  auto& results = dependencies.Get<ResultStore>();
  auto& scheduler = dependencies.Get<JobScheduler>();
  const auto& data_directory = dependencies.Get<DataDirectory>();
  const auto& web_origin = dependencies.Get<WebOrigin>();

  auto& guide_writer = dependencies.Create<GuideWriter>(catalog, secrets);
  auto& editor = dependencies.Create<ConnectionEditor>(
      catalog, secrets, dependencies.Get<search::Index>(), guide_writer, data_directory);
  dependencies.Create<DemoInstaller>(catalog, editor, data_directory);
  dependencies.Create<OAuthFlow>(catalog, secrets, editor, web_origin);
  dependencies.Create<WorkspaceManager>(catalog, guide_writer, scheduler,
                                        dependencies.Get<EngineManager>(), results,
                                        dependencies.Get<WorkspaceSockets>(), data_directory);
  dependencies.Create<UserManager>(catalog, dependencies.Get<BrokerProcess>(), web_origin);
  dependencies.Create<TokenManager>(catalog, web_origin);
  dependencies.Create<HealthChecker>(catalog, dependencies.Get<ConnectionAuthorizer>(), scheduler,
                                     results, data_directory);
}

}  // namespace penstock

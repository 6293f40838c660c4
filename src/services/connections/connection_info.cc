#include "services/connections/connection_info.h"

#include <algorithm>

#include "access/workspace_ownership.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/url.h"
#include "connectors/registry.h"
#include "secrets/secret_store.h"
#include "services/connections/authorization.h"
#include "services/connections/connection_ownership.h"

namespace penstock {

Result<api::ConnectionInfo> DescribeConnection(Catalog& catalog, SecretStore& secrets,
                                               const Principal& caller,
                                               const Connection& connection) {
  const ConnectorSpec& spec = *TRY(FindConnector(connection.type));
  const ConnectionStatus status = GetConnectionStatus(secrets, connection);
  api::ConnectionSummary summary{.name = connection.name,
                                 .connection_id = connection.id,
                                 .revision = connection.revision,
                                 .display_name = connection.display_name,
                                 .type = connection.type,
                                 .environment = connection.environment,
                                 .status = status.status,
                                 .fix = ReplaceAll(status.fix, "Ask the user to", "You can"),
                                 .enabled = connection.enabled,
                                 .owner = connection.owner,
                                 .can_manage = CanManageConnection(caller, connection),
                                 .grants = connection.grants,
                                 .capabilities = status.capabilities,
                                 .settings = connection.settings,
                                 .url = FormatConnectionUrl(spec, connection.settings)};
  for (const std::string& id : TRY(ListAssignedWorkspaceIds(catalog, connection.id))) {
    if (const auto workspace = GetOwnedWorkspace(catalog, caller, id)) {
      summary.workspaces.push_back(workspace->name);
    }
  }
  std::ranges::sort(summary.workspaces);
  for (const auto& [name, source] : connection.credentials) {
    if (source.reference.empty()) continue;
    api::CredentialInfo& credential = summary.credentials[name];
    credential.store = source.store;
    if (source.store == kVariableStore) credential.variable = source.reference;
  }
  return api::ConnectionInfo{.summary = std::move(summary), .rules = connection.rules};
}

Result<RuleVersion> GetRuleVersion(Catalog& catalog, const Connection& connection,
                                   int64_t version_number) {
  if (auto version = TRY(FindRuleVersion(catalog, connection.id, version_number)))
    return *std::move(version);
  return MakeError(code::kNotFound,
                   Format("The rules of {} have no version {}.", connection.name, version_number),
                   {"penstock connections rules " + connection.name});
}

}  // namespace penstock

#include "api/connections/connections_restore_rules.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_info.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

Result<api::WarningsResponse> HandleConnectionsRestoreRules(
    RequestContext& call, const api::ConnectionsRestoreRulesRequest& request, Catalog& catalog,
    ConnectionEditor& editor) {
  Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  const RuleVersion version = TRY(GetRuleVersion(catalog, connection, request.version));
  call.audit.detail = Format("version={}", version.version);
  std::vector<std::string> warnings =
      TRY(editor.UpdateConnection(call, connection, {.options = {.rules = version.rules}}));
  return api::WarningsResponse{.message = Format("Restored version {} of the rules of {}.",
                                                 version.version, connection.name),
                               .warnings = std::move(warnings)};
}

}  // namespace penstock::handlers

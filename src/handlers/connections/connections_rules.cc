#include "api/connections/connections_rules.h"

#include "base/text.h"
#include "dispatch/request_context.h"
#include "services/connections/connection_info.h"
#include "services/connections/connection_ownership.h"

namespace penstock::handlers {

namespace {

api::RuleVersionHeader MakeVersionHeader(const RuleVersion& version) {
  return {.version = version.version,
          .saved_at = FormatIsoTime(version.saved_at),
          .user = version.user,
          .agent_workspace = version.workspace};
}

}  // namespace

Result<api::ConnectionsRulesResponse> HandleConnectionsRules(
    RequestContext& call, const api::ConnectionsRulesRequest& request, Catalog& catalog) {
  const Connection connection = TRY(GetManagedConnection(catalog, call, request.connection));
  if (request.version) {
    const RuleVersion version = TRY(GetRuleVersion(catalog, connection, *request.version));
    return api::ConnectionsRulesResponse{
        .text = api::RuleVersionText{MakeVersionHeader(version), version.rules}};
  }
  api::RuleVersionList list;
  for (const RuleVersion& version : TRY(ListRuleVersions(catalog, connection.id))) {
    list.versions.push_back({.header = MakeVersionHeader(version), .excerpt = version.rules});
  }
  list.count = list.versions.size();
  return api::ConnectionsRulesResponse{.list = std::move(list)};
}

}  // namespace penstock::handlers

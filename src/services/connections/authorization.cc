#include "services/connections/authorization.h"

#include "access/credentials.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {

ConnectionStatus GetConnectionStatus(SecretStore& secrets, const Connection& connection) {
  const auto capabilities = [&]() -> Result<std::vector<std::string>> {
    TRY(CheckUsableByAgents(connection));
    const ConnectorSpec& spec = *TRY(FindConnector(connection.type));
    TRY(ResolveSecrets(secrets, connection, spec));
    return ListCapabilities(spec.category, connection.grants);
  }();
  if (capabilities) return {.status = "available", .capabilities = *capabilities};
  const Error& error = capabilities.error();
  return {.status = error.code, .fix = error.message + " " + JoinStrings(error.next_actions, " ")};
}

Result<AuthorizedConnection> ConnectionAuthorizer::AuthorizeAgent(RequestContext& call,
                                                                  std::string_view name_or_id,
                                                                  Permission permission) const {
  call.audit.connection = name_or_id;
  if (IsDuckdb(name_or_id)) {
    return MakeError(code::kCapabilityDenied,
                     Format("DUCKDB does not support `{}`.", GetCapabilityName(permission)),
                     {"Its capabilities: test, describe, query"});
  }
  auto connection = TRY(FindAssignedConnection(catalog_, call.workspace().id, name_or_id));
  if (!connection) return MakeUnknownConnectionError(catalog_, call.workspace().id, name_or_id);
  call.audit.connection = connection->name;
  const ConnectorSpec& spec = *TRY(find_connector_(connection->type));
  return AuthorizedConnection::Authorize(*call.active_call, call.audit, *std::move(connection),
                                         spec, permission);
}

Result<AuthorizedConnection> ConnectionAuthorizer::AuthorizeOwner(
    RequestContext& call, const Connection& connection) const {
  call.audit.connection = connection.name;
  const ConnectorSpec& spec = *TRY(find_connector_(connection.type));
  return AuthorizedConnection::Authorize(*call.active_call, call.audit, connection, spec,
                                         Permission::kTest);
}

}  // namespace penstock

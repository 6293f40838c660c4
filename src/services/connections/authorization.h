#pragma once

#include <string>
#include <vector>

#include "access/authorized_connection.h"
#include "connectors/registry.h"
#include "dispatch/request_context.h"

// Authorizes an operation's use of a connection, and returns an `AuthorizedConnection`.
namespace penstock {

class SecretStore;

struct ConnectionStatus {
  std::string status;  // "available", "disabled", "blocked_production" or "credential_missing"
  std::vector<std::string> capabilities;  // The names of the permitted operations.
  std::string fix;                        // How a user can make the connection available.
};

ConnectionStatus GetConnectionStatus(SecretStore& secrets, const Connection& connection);

class ConnectionAuthorizer {
 public:
  using ConnectorFinder = Result<const ConnectorSpec*> (*)(std::string_view type);

  explicit ConnectionAuthorizer(Catalog& catalog, ConnectorFinder find_connector = FindConnector)
      : catalog_(catalog), find_connector_(find_connector) {}

  // Checks the connection's current assignment, enabled flag, environment, grants and credential.
  Result<AuthorizedConnection> AuthorizeAgent(RequestContext& call, std::string_view name_or_id,
                                              Permission permission) const;

  // Checks only the credential. The caller must have checked `CanManageConnection`.
  Result<AuthorizedConnection> AuthorizeOwner(RequestContext& call,
                                              const Connection& connection) const;

 private:
  Catalog& catalog_;
  const ConnectorFinder find_connector_;
};

}  // namespace penstock

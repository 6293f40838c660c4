#pragma once

#include "access/grants.h"
#include "access/principal.h"
#include "catalog/connections.h"

// Authorization rules for connections. No function here resolves a secret or opens a socket.
namespace penstock {

inline constexpr std::string_view kDuckdbName = "DUCKDB";

// Returns whether `name_or_id` is the built-in DuckDB connection, which belongs to the workspace
// and requires no grant.
bool IsDuckdb(std::string_view name_or_id);

// Fails with `disabled` or `blocked_production` if agents may not use `connection`.
Result<> CheckUsableByAgents(const Connection& connection);

// Fails with `capability_denied` unless `connection` has every grant that `permission` requires.
Result<> CheckGrants(const Connection& connection, Category category, Permission permission);

// One permission on one connection that a call has been authorized to use.
struct ConnectionUse {
  std::shared_ptr<const Connection> connection;  // A snapshot from the time of authorization.
  const ConnectorSpec* spec = nullptr;
  Permission permission = Permission::kTest;
};

// Checks `use` against the current catalog state, and returns the current connection. For an agent
// it checks the assignment, the enabled flag, the environment and the grants. A user must be the
// connection's owner or an admin.
Result<std::shared_ptr<const Connection>> ReauthorizeUse(Catalog& catalog, const Principal& caller,
                                                         const ConnectionUse& use);

// Fails if `current_connection` has different source settings than `use.connection`, or lacks one
// of its credentials. Replacing a credential or changing a tuning setting is not a revocation.
Result<> CheckSameSource(const ConnectionUse& use, const Connection& current_connection);

// Returns an `unknown_connection` error that suggests the workspace's connections similar to
// `name`.
std::unexpected<Error> MakeUnknownConnectionError(Catalog& catalog, std::string_view workspace_id,
                                                  std::string_view name);

}  // namespace penstock

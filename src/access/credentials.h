#pragma once

#include "catalog/connections.h"
#include "connector_api/spec.h"

namespace penstock {

class SecretStore;

// Returns the secrets of `connection` by name. A missing secret fails with `credential_missing`,
// whose next action explains how to enter it.
Result<StringMap> ResolveSecrets(SecretStore& store, const Connection& connection,
                                 const ConnectorSpec& spec);

// Returns the settings, with defaults applied, and the secrets. Use it only to open a session or to
// run an OAuth authorization.
Result<ConnectionConfig> ResolveConnectionConfig(Catalog& catalog, SecretStore& store,
                                                 const Connection& connection,
                                                 const ConnectorSpec& spec);

// Makes the next `ResolveSecrets` read the store again, in which the user may have changed a
// secret.
void InvalidateCachedSecrets(SecretStore& store, const Connection& connection);

}  // namespace penstock

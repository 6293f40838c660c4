#pragma once

#include "access/principal.h"
#include "api/connections/types.h"
#include "catalog/connections.h"
#include "catalog/rule_versions.h"

namespace penstock {

class SecretStore;

// Returns the fields of `connection` that `caller` may see, which exclude secrets and the names of
// other users' workspaces.
Result<api::ConnectionInfo> DescribeConnection(Catalog& catalog, SecretStore& secrets,
                                               const Principal& caller,
                                               const Connection& connection);

// Fails with `not_found` if the rules of `connection` have no version `version_number`.
Result<RuleVersion> GetRuleVersion(Catalog& catalog, const Connection& connection,
                                   int64_t version_number);

}  // namespace penstock

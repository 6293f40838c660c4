#pragma once

#include "catalog/connections.h"

namespace penstock {

Result<> AddStoredSecret(Catalog& catalog, const CredentialSource& source);
Result<> DeleteStoredSecret(Catalog& catalog, const CredentialSource& source);
// Returns the secrets stored before `cutoff_time` that no connection references.
Result<std::vector<CredentialSource>> ListUnusedSecrets(Catalog& catalog, int64_t cutoff_time);

}  // namespace penstock

#pragma once

#include "api/cloud/identity.h"
#include "services/connections/authorization.h"
#include "services/query/result_materializer.h"

namespace penstock {

// Reads cloud accounts. Each function authorizes the connection `name_or_id`. Thread-safe.
class CloudService {
 public:
  CloudService(const ConnectionAuthorizer& authorizer, const ResultMaterializer& materializer)
      : authorizer_(authorizer), materializer_(materializer) {}

  Result<api::IdentityResponse> GetIdentity(RequestContext& call,
                                            std::string_view name_or_id) const;

  // Stores the account's resources as a relation.
  Result<api::QueryResponse> StoreInventory(RequestContext& call, std::string_view name_or_id,
                                            const api::ResultOptions& options) const;

 private:
  const ConnectionAuthorizer& authorizer_;
  const ResultMaterializer& materializer_;
};

}  // namespace penstock

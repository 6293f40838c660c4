#include "api/cloud/identity.h"

#include "dispatch/request_context.h"
#include "services/query/cloud_service.h"

namespace penstock::handlers {

Result<api::IdentityResponse> HandleIdentity(RequestContext& call,
                                             const api::IdentityRequest& request,
                                             const CloudService& cloud) {
  return cloud.GetIdentity(call, request.name);
}

}  // namespace penstock::handlers

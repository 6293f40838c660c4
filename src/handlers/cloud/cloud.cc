#include "api/cloud/cloud.h"

#include "dispatch/request_context.h"
#include "services/query/cloud_service.h"

namespace penstock::handlers {

Result<api::CloudResponse> HandleCloud(RequestContext& call, const api::CloudRequest& request,
                                       const CloudService& cloud) {
  api::CloudResponse response;
  if (request.operation == api::CloudOperation::kIdentity) {
    response.identity = TRY(cloud.GetIdentity(call, request.connection_id));
  } else {
    response.inventory = TRY(cloud.StoreInventory(call, request.connection_id, request.options));
  }
  return response;
}

}  // namespace penstock::handlers

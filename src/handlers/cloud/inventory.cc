#include "api/cloud/inventory.h"

#include "dispatch/request_context.h"
#include "services/query/cloud_service.h"

namespace penstock::handlers {

Result<api::QueryResponse> HandleInventory(RequestContext& call,
                                           const api::InventoryRequest& request,
                                           const CloudService& cloud) {
  return cloud.StoreInventory(call, request.name, request.options);
}

}  // namespace penstock::handlers

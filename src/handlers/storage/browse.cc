#include "api/storage/browse.h"

#include "services/connections/authorization.h"
#include "services/files/remote_files.h"

namespace penstock::handlers {

Result<api::BrowseResponse> HandleBrowse(RequestContext& call, const api::BrowseRequest& request,
                                         const ConnectionAuthorizer& authorizer) {
  call.context = call.context.WithTimeout(kBrowseTimeout);
  const Permission permission =
      request.detailed ? Permission::kBrowseDetailed : Permission::kBrowse;
  AuthorizedStorageSession session(TRY(authorizer.AuthorizeAgent(call, request.name, permission)));
  api::StorageListing listing = TRY(ListRemotePage(
      session, request.remote_path,
      {.offset = request.offset, .limit = request.limit, .is_detailed = request.detailed},
      call.context));
  return api::BrowseResponse{session.connection().name, std::move(listing)};
}

}  // namespace penstock::handlers

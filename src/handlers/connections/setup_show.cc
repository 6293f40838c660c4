#include "api/connections/setup_show.h"

#include "access/workspace_ownership.h"
#include "api/codec.h"
#include "api/connections/setup_types.h"
#include "catalog/one_time_tokens.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

Result<api::SetupShowResponse> HandleSetupShow(RequestContext& call,
                                               const api::SetupShowRequest& request,
                                               Catalog& catalog) {
  const OneTimeTokenClaims claims = TRY(ReadOneTimeToken(catalog, kSetupLink, request.token));
  const auto payload = TRY(api::Decode<api::SetupLinkPayload>(claims.payload));
  const auto workspace = GetOwnedWorkspace(catalog, call.caller, payload.workspace_id);
  if (!workspace) {
    return MakeError(code::kForbidden, "This link is for a workspace that you do not own.",
                     {"Send it to the workspace's owner, or to an admin."});
  }
  return api::SetupShowResponse{.type = payload.type, .workspace = workspace->name};
}

}  // namespace penstock::handlers

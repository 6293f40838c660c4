#include "api/connections/oauth_begin.h"

#include "dispatch/request_context.h"
#include "services/connections/oauth_flow.h"

namespace penstock::handlers {

Result<api::OauthBeginResponse> HandleOauthBegin(RequestContext& call,
                                                 const api::ConnectionRequest& request,
                                                 OAuthFlow& flow) {
  return api::OauthBeginResponse{.url = TRY(flow.BeginAuthorization(call, request.connection))};
}

}  // namespace penstock::handlers

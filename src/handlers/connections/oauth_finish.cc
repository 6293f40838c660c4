#include "api/connections/oauth_finish.h"

#include "dispatch/request_context.h"
#include "services/connections/oauth_flow.h"

namespace penstock::handlers {

Result<api::OauthFinishResponse> HandleOauthFinish(RequestContext& call,
                                                   const api::OauthFinishRequest& request,
                                                   OAuthFlow& flow) {
  return flow.FinishAuthorization(call, request);
}

}  // namespace penstock::handlers

#include "api/connections/oauth_redirect_uri.h"

#include "dispatch/request_context.h"
#include "services/connections/oauth_flow.h"

namespace penstock::handlers {

Result<api::OauthRedirectUriResponse> HandleOauthRedirectUri(RequestContext& /*call*/,
                                                             const api::EmptyRequest& /*request*/,
                                                             const OAuthFlow& flow) {
  return api::OauthRedirectUriResponse{.redirect_uri = TRY(flow.GetRedirectUri())};
}

}  // namespace penstock::handlers

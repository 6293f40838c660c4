#include "api/users/ui.h"

#include "base/format.h"
#include "catalog/one_time_tokens.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

Result<api::SignInLinkResponse> HandleUi(RequestContext& call, const api::EmptyRequest& /*request*/,
                                         Catalog& catalog, const WebOrigin& web_origin) {
  // Otherwise a console session could renew itself indefinitely.
  if (call.caller.transport == "console") {
    return MakeError(code::kForbidden, "Only `penstock ui` can create a sign-in link.");
  }
  const std::string origin = TRY(web_origin.get_url());
  const std::string token =
      TRY(IssueOneTimeToken(catalog, kSignInLink, {.user = call.caller.user.name}));
  return api::SignInLinkResponse{
      .url = origin + "/sign-in#" + token,
      .origin = origin,
      .message =
          Format("This link signs you in once, within {} minutes.", kSignInLink.ttl.count())};
}

}  // namespace penstock::handlers

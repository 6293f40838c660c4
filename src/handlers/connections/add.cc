#include "api/connections/add.h"

#include "api/codec.h"
#include "api/connections/setup_types.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/one_time_tokens.h"
#include "connectors/registry.h"
#include "dispatch/broker_interfaces.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

// Issues a setup link, with which an agent requests a connection that a user creates in the
// console.
Result<api::SetupLinkResponse> HandleAdd(RequestContext& call, const api::SetupLinkRequest& request,
                                         Catalog& catalog, const WebOrigin& web_origin) {
  constexpr size_t kMaxIntentBytes = 500;
  const ConnectorSpec& spec =
      *TRY(InferConnector(request.type, TruncateUtf8(request.intent, kMaxIntentBytes)));
  call.audit.detail = spec.type;

  // `intent` is not stored, because it may contain a password that the user pasted into the chat.
  const OneTimeTokenClaims claims{
      .user = call.caller.user.name,
      .payload = api::Encode(api::SetupLinkPayload{spec.type, call.workspace().id})};
  const std::string origin = TRY(web_origin.get_url());
  const std::string token = TRY(IssueOneTimeToken(catalog, kSetupLink, claims));
  const bool uses_oauth = spec.oauth != nullptr;
  return api::SetupLinkResponse{
      .type = spec.type,
      .workflow_type = uses_oauth ? "oauth" : "configure",
      .url = origin + "/connections/new?setup=" + token,
      .message = Format("Give the user this link to set up {}. It expires in {} minutes.",
                        spec.label, kSetupLink.ttl.count()),
      .instructions = {
          "Open the link, and sign in if asked (`penstock ui` signs the local user in).",
          "Fill in the form. Secrets go there, never into the chat or a file.",
          Format("Select the workspace {}, so that the agent may use the connection.",
                 call.workspace().name),
          uses_oauth ? "Choose Save, then Authorize to grant access at the provider."
                     : "Choose Save and test.",
          "The agent then finds the connection with `connection list`."}};
}

}  // namespace penstock::handlers

#include "api/tokens/tokens_revoke.h"

#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/auth/token_manager.h"

namespace penstock::handlers {

Result<api::MessageResponse> HandleTokensRevoke(RequestContext& call,
                                                const api::TokensRevokeRequest& request,
                                                TokenManager& tokens) {
  TRY(tokens.RevokeToken(call, request.id));
  return api::MessageResponse{Format("Revoked {}.", request.id)};
}

}  // namespace penstock::handlers

#include "api/tokens/tokens_create.h"

#include "dispatch/request_context.h"
#include "services/auth/token_manager.h"

namespace penstock::handlers {

Result<api::TokensCreateResponse> HandleTokensCreate(RequestContext& call,
                                                     const api::TokensCreateRequest& request,
                                                     TokenManager& tokens) {
  return tokens.CreateToken(call, request);
}

}  // namespace penstock::handlers

#include "api/tokens/tokens_list.h"

#include "dispatch/request_context.h"
#include "services/auth/token_manager.h"

namespace penstock::handlers {

Result<api::TokensListResponse> HandleTokensList(RequestContext& call,
                                                 const api::TokensListRequest& request,
                                                 const TokenManager& tokens) {
  api::TokensListResponse response{.tokens =
                                       TRY(tokens.DescribeTokens(call.caller, request.workspace))};
  response.count = response.tokens.size();
  if (response.count > 0) response.url = TRY(tokens.GetMcpUrl());
  return response;
}

}  // namespace penstock::handlers

#include "services/auth/token_manager.h"

#include <algorithm>

#include "access/workspace_ownership.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/tokens.h"
#include "crypto/digest.h"
#include "dispatch/broker_interfaces.h"

namespace penstock {

namespace {

constexpr size_t kMaxNameBytes = 100;
constexpr int64_t kMillisecondsPerDay = 86'400'000;

api::TokenInfo DescribeToken(const Token& token) {
  const auto format_optional_time = [](int64_t unix_millis) {
    return unix_millis == 0 ? std::nullopt : std::optional(FormatIsoTime(unix_millis));
  };
  return {.id = token.id,
          .name = token.name,
          .user = token.user,
          .created_by = token.created_by,
          .workspace = token.workspace,
          .created_at = FormatIsoTime(token.created_at),
          .expires_at = format_optional_time(token.expires_at),
          .last_used_at = format_optional_time(token.last_used_at)};
}

Result<std::vector<Token>> ListVisibleTokens(Catalog& catalog, const User& user) {
  auto tokens = TRY(ListTokens(catalog));
  std::erase_if(tokens,
                [&](const Token& token) { return !user.is_admin && token.user != user.name; });
  return tokens;
}

}  // namespace

Result<std::string> TokenManager::GetMcpUrl() const { return TRY(web_origin_.get_url()) + "/mcp"; }

Result<api::TokensCreateResponse> TokenManager::CreateToken(
    RequestContext& call, const api::TokensCreateRequest& request) {
  const Workspace workspace = TRY(ResolveWorkspace(catalog_, call.caller, request.workspace));
  if (request.name.size() > kMaxNameBytes) {
    return MakeError(code::kLimitExceeded,
                     Format("The token's `name` is {} bytes; the limit is {}.", request.name.size(),
                            kMaxNameBytes));
  }
  Token token{.id = "tok_" + GenerateRandomHex(6),
              .name = request.name,
              .user = workspace.owner,
              .created_by = call.caller.user.name,
              .workspace_id = workspace.id,
              .workspace = workspace.name,
              .created_at = GetUnixMillis()};
  if (request.days) token.expires_at = token.created_at + *request.days * kMillisecondsPerDay;
  call.audit.detail = Format("{} for {}", token.id, workspace.name);
  const std::string url = TRY(GetMcpUrl());
  const std::string secret = "pst_" + EncodeBase64Url(GenerateRandomBytes(32));
  TRY(AddToken(catalog_, token, EncodeHex(ComputeSha256(secret))));
  return api::TokensCreateResponse{
      .info = DescribeToken(token),
      .token = secret,
      .url = url,
      .next_actions = {"Copy the token now: it is not shown again.",
                       Format("penstock mcp config HOST --http --workspace {}", workspace.name)}};
}

Result<> TokenManager::RevokeToken(RequestContext& call, const std::string& id) {
  // `id` may be the secret token itself, so it is logged only after it matches a token id.
  if (!std::ranges::contains(TRY(ListVisibleTokens(catalog_, call.caller.user)), id, &Token::id)) {
    return MakeError(code::kNotFound, "There is no token with that id.", {"penstock tokens list"});
  }
  call.audit.detail = id;
  return DeleteToken(catalog_, id);
}

Result<std::vector<api::TokenInfo>> TokenManager::DescribeTokens(
    const Principal& caller, const std::optional<std::string>& workspace_name_or_id) const {
  std::string workspace_id;
  if (workspace_name_or_id)
    workspace_id = TRY(GetOwnedWorkspace(catalog_, caller, *workspace_name_or_id)).id;
  std::vector<api::TokenInfo> tokens;
  for (const Token& token : TRY(ListVisibleTokens(catalog_, caller.user))) {
    if (workspace_id.empty() || token.workspace_id == workspace_id) {
      tokens.push_back(DescribeToken(token));
    }
  }
  return tokens;
}

}  // namespace penstock

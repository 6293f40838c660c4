#include "services/connections/oauth_flow.h"

#include "access/active_call.h"
#include "access/credentials.h"
#include "base/format.h"
#include "base/text.h"
#include "connectors/registry.h"
#include "dispatch/broker_interfaces.h"
#include "secrets/secret_store.h"
#include "services/connections/connection_editor.h"
#include "services/connections/connection_ownership.h"

namespace penstock {

namespace {

constexpr std::chrono::minutes kConsentTimeout(15);
constexpr std::chrono::minutes kTokenExchangeTimeout(1);
constexpr size_t kMaxProviderErrorBytes = 500;

std::unexpected<Error> MakeFlowError(std::string_view error_code, std::string message) {
  return MakeError(error_code, std::move(message),
                   {"Open the connection, and choose Authorize again."});
}

}  // namespace

// Salesforce and Microsoft accept an HTTP redirect URI only with the host name "localhost".
Result<std::string> OAuthFlow::GetRedirectUri() const {
  return ReplaceAll(TRY(web_origin_.get_url()), "http://127.0.0.1:", "http://localhost:") +
         "/oauth/callback";
}

Result<OAuthFlow::Client> OAuthFlow::MakeClient(Connection connection) const {
  const ConnectorSpec& spec = *TRY(FindConnector(connection.type));
  // The old refresh token may be unreadable, and this flow replaces it.
  connection.credentials.erase("refresh_token");
  ConnectionConfig config = TRY(ResolveConnectionConfig(catalog_, secrets_, connection, spec));
  auto endpoints = spec.oauth == nullptr ? std::nullopt : spec.oauth(config);
  if (!endpoints) {
    return MakeError(
        code::kInvalidSettings,
        Format("{} is not configured for OAuth sign-in through a browser.", connection.name));
  }
  return Client{std::move(config), std::move(*endpoints)};
}

Result<std::string> OAuthFlow::BeginAuthorization(RequestContext& call,
                                                  std::string_view connection_name_or_id) {
  const Connection connection = TRY(GetManagedConnection(catalog_, call, connection_name_or_id));
  const Client client = TRY(MakeClient(connection));
  const http_client::PendingAuthorization authorization =
      TRY(http_client::BeginAuthorization(client.config, client.endpoints, TRY(GetRedirectUri())));
  const MutexLock lock(mutex_);
  pending_flows_[call.caller.user.name] = {.connection_id = connection.id,
                                           .revision = connection.revision,
                                           .authorization = authorization,
                                           .expiry_time = Clock::now() + kConsentTimeout};
  return authorization.url;
}

Result<OAuthFlow::PendingFlow> OAuthFlow::ExtractPendingFlow(const User& user,
                                                             std::string_view state) {
  const MutexLock lock(mutex_);
  const auto it = pending_flows_.find(user.name);
  if (it == pending_flows_.end() || it->second.authorization.state != state ||
      it->second.expiry_time < Clock::now()) {
    return MakeFlowError(code::kForbidden,
                         "The OAuth `state` parameter matches no pending authorization.");
  }
  return std::move(pending_flows_.extract(it).mapped());
}

Result<api::OauthFinishResponse> OAuthFlow::FinishAuthorization(
    RequestContext& call, const api::OauthFinishRequest& redirect) {
  const PendingFlow flow = TRY(ExtractPendingFlow(call.caller.user, redirect.state));
  Connection connection = TRY(GetManagedConnection(catalog_, call, flow.connection_id));
  if (redirect.error) {
    const std::string reason = redirect.error_description.value_or(*redirect.error);
    return MakeFlowError(code::kAuthFailed, Format("The provider did not grant access: {}",
                                                   TruncateUtf8(reason, kMaxProviderErrorBytes)));
  }
  // Otherwise the code could be sent to a token endpoint that the user did not authorize.
  if (connection.revision != flow.revision) {
    return MakeFlowError(code::kInvalidSettings,
                         Format("{} was changed during the authorization.", connection.name));
  }
  const Client client = TRY(MakeClient(connection));
  if (redirect.code.empty()) return MakeError(code::kUsage, "`code` is required.");
  TRY(call.active_call->BeginAudit(call.audit));
  api::SecretChange refresh_token{
      .value = TRY(http_client::ExchangeAuthorizationCode(
          client.config, client.endpoints, flow.authorization, redirect.code,
          call.context.WithTimeout(kTokenExchangeTimeout)))};

  // If `client_secret` is in the file store, the token goes there too, so that jobs need no
  // keyring.
  if (const auto client_secret = connection.credentials.find("client_secret");
      client_secret != connection.credentials.end() && client_secret->second.store == kFileStore) {
    refresh_token.store = kFileStore;
  }
  api::ConnectionChanges changes;
  changes.options.secrets["refresh_token"] = std::move(refresh_token);
  std::vector<std::string> warnings = TRY(editor_.UpdateConnection(call, connection, changes));
  return api::OauthFinishResponse{.connection_id = connection.id,
                                  .message = Format("{} is authorized.", connection.name),
                                  .warnings = std::move(warnings)};
}

}  // namespace penstock

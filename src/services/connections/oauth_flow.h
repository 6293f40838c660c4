#pragma once

#include <map>
#include <string>

#include "api/connections/oauth_finish.h"
#include "base/mutex.h"
#include "catalog/connections.h"
#include "dispatch/request_context.h"
#include "http_client/oauth.h"

namespace penstock {

class ConnectionEditor;
class SecretStore;
struct WebOrigin;

// Authorizes connections in the browser, with the OAuth authorization code flow and PKCE.
// Thread-safe.
class OAuthFlow {
 public:
  OAuthFlow(Catalog& catalog, SecretStore& secrets, ConnectionEditor& editor,
            const WebOrigin& web_origin)
      : catalog_(catalog), secrets_(secrets), editor_(editor), web_origin_(web_origin) {}

  // Returns the URI that the user must register with the provider.
  Result<std::string> GetRedirectUri() const;

  // Returns the URL of the provider's consent page. Replaces the caller's pending authorization.
  Result<std::string> BeginAuthorization(RequestContext& call,
                                         std::string_view connection_name_or_id);

  // Consumes the caller's pending authorization that matches `redirect.state`, exchanges
  // `redirect.code` for a refresh token, and stores that as a secret of the connection.
  Result<api::OauthFinishResponse> FinishAuthorization(RequestContext& call,
                                                       const api::OauthFinishRequest& redirect);

 private:
  struct PendingFlow {
    std::string connection_id;
    int64_t revision = 0;
    http_client::PendingAuthorization authorization;
    Clock::time_point expiry_time;
  };
  struct Client {
    ConnectionConfig config;
    OAuthEndpoints endpoints;
  };

  Result<Client> MakeClient(Connection connection) const;
  Result<PendingFlow> ExtractPendingFlow(const User& user, std::string_view state);

  Catalog& catalog_;
  SecretStore& secrets_;
  ConnectionEditor& editor_;
  const WebOrigin& web_origin_;
  Mutex mutex_;
  // Keyed by user name. Not persisted, because the PKCE verifier is a secret.
  std::map<std::string, PendingFlow> pending_flows_ GUARDED_BY(mutex_);
};

}  // namespace penstock

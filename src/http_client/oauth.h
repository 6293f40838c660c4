#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "connector_api/spec.h"
#include "http_client/credential.h"

// OAuth 2 grants. Creating a credential sends no request; the first `GetToken` call does.
namespace penstock::http_client {

// A user must grant access in the browser, for the first time or again.
inline constexpr std::string_view kReconnectRequired = "reconnect_required";

inline constexpr std::string_view kGoogleTokenUrl = "https://oauth2.googleapis.com/token";
inline constexpr std::string_view kMicrosoftLoginUrl = "https://login.microsoftonline.com";

struct GoogleServiceAccount {
  std::string email;
  std::string project_id;
  std::shared_ptr<Credential> credential;
};

// Uses the `token_url` setting and the `service_account_key` secret, which is the content of a JSON
// key file. The file's `token_uri` is ignored.
Result<GoogleServiceAccount> CreateGoogleCredential(const ConnectionConfig& config,
                                                    std::string_view scope);

// Returns "<login_url>/<tenant>/oauth2/v2.0/<endpoint>". `endpoint` is "token" or "authorize".
std::string BuildMicrosoftUrl(std::string_view login_url, std::string_view tenant,
                              std::string_view endpoint);

// Uses the client credentials grant. For Microsoft, `scope` is "<resource>/.default".
std::shared_ptr<Credential> CreateClientCredential(std::string token_url, std::string client_id,
                                                   std::string client_secret, std::string scope);

// Uses the refresh token grant with `client_id`, `client_secret` and `refresh_token` from `config`,
// and saves a rotated refresh token. A missing, expired or revoked one is `reconnect_required`.
Result<std::shared_ptr<Credential>> CreateUserCredential(const ConnectionConfig& config,
                                                         const OAuthEndpoints& endpoints);

// Calls `CreateClientCredential` with `client_scope` if the `auth` setting is "client_credentials",
// and `CreateUserCredential` otherwise.
Result<std::shared_ptr<Credential>> CreateUserOrClientCredential(const ConnectionConfig& config,
                                                                 const OAuthEndpoints& endpoints,
                                                                 std::string client_scope);

// One authorization code flow. The caller keeps it until the redirect arrives with `state`.
struct PendingAuthorization {
  std::string url;  // The provider's consent page.
  std::string state;
  std::string verifier;  // The PKCE code verifier, which is secret.
  std::string redirect_uri;
};

Result<PendingAuthorization> BeginAuthorization(const ConnectionConfig& config,
                                                const OAuthEndpoints& endpoints,
                                                std::string redirect_uri);

// Exchanges the authorization `code` for a refresh token, which the caller must store.
Result<std::string> ExchangeAuthorizationCode(const ConnectionConfig& config,
                                              const OAuthEndpoints& endpoints,
                                              const PendingAuthorization& authorization,
                                              std::string code, const Context& context);

}  // namespace penstock::http_client

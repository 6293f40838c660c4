#include "http_client/oauth.h"

#include <algorithm>
#include <map>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/mutex.h"
#include "base/random.h"
#include "base/text.h"
#include "crypto/digest.h"
#include "http_client/client.h"
#include "http_client/signing_key.h"

namespace penstock::http_client {
namespace {

using std::chrono::seconds;

struct Grant {
  Token token;
  std::string refresh_token;
};

// Returns the value of the field `name` in `form`, or an empty string.
std::string GetFormField(const KeyValuePairs& form, std::string_view name) {
  const auto it = std::ranges::find(form, name, &KeyValuePairs::value_type::first);
  return it == form.end() ? "" : it->second;
}

Error MakeGrantError(const Client& client, const Response& response, const KeyValuePairs& form) {
  Error error = client.MakeHttpError(response).error();
  for (const auto* secret : {"client_secret", "refresh_token", "assertion", "code"}) {
    if (const std::string value = GetFormField(form, secret); value.size() >= 8) {
      error.message = ReplaceAll(error.message, value, "[hidden]");
    }
  }
  if (response.status != 400 && response.status != 401 && response.status != 403) return error;

  const std::string reason = GetString(response.ParseJsonOrNull(), "error");
  if (GetFormField(form, "grant_type") == "refresh_token" &&
      (reason == "invalid_grant" || reason == "interaction_required")) {
    return MakeError(kReconnectRequired,
                     "The refresh token has expired or was revoked. " + error.message,
                     {"Ask the connection's owner to reconnect it in the console."})
        .error();
  }
  return MakeError(code::kAuthFailed, std::move(error.message),
                   {"Ask the connection's owner to check its credential."})
      .error();
}

Result<Grant> RequestGrant(const std::string& token_url, KeyValuePairs form,
                           const Context& context) {
  std::erase_if(form, [](const auto& field) { return field.second.empty(); });
  Client client({.name = "The sign-in service", .base_url = token_url});
  const Clock::time_point request_time = Clock::now();
  const Response response =
      TRY(client.SendRequest({.method = "POST",
                              .headers = {{"Accept", "application/json"}},
                              .body = EncodeQueryString(form),
                              .content_type = "application/x-www-form-urlencoded",
                              .max_bytes = 1 << 20},
                             context));
  if (!response.ok()) return std::unexpected(MakeGrantError(client, response, form));

  const Json reply = TRY(client.ParseResponse(response));
  Grant grant{.token = {.value = GetString(reply, "access_token"),
                        .instance_url = GetString(reply, "instance_url")},
              .refresh_token = GetString(reply, "refresh_token")};
  if (grant.token.value.empty())
    return MakeBadReplyError("The sign-in service", "returned no access token");
  // Salesforce omits `expires_in`, so its token is renewed only after it is rejected.
  if (const int64_t lifetime = GetInteger(reply, "expires_in"); lifetime > 0) {
    grant.token.renewal_time = request_time + seconds(std::min<int64_t>(lifetime, 86400) * 9 / 10);
  }
  return grant;
}

KeyValuePairs AddClientFields(const ConnectionConfig& config, KeyValuePairs form) {
  form.emplace_back("client_id", config.GetSetting("client_id"));
  form.emplace_back("client_secret", config.GetSecret("client_secret"));
  return form;
}

// All sessions of one connection share a credential. If each refreshed independently, one could
// send a refresh token that another had already used, and the provider may then revoke the whole
// grant.
class CredentialRegistry {
 public:
  static CredentialRegistry& GetInstance() {
    static CredentialRegistry instance;
    return instance;
  }

  // Returns the credential that is registered for the refresh token in `config`. If there is none,
  // registers and returns `new_credential`.
  std::shared_ptr<Credential> GetOrRegister(const ConnectionConfig& config,
                                            const std::string& token_url,
                                            const std::shared_ptr<Credential>& new_credential) {
    // The key includes the secrets' locations, since a credential saves a rotated token to its own.
    KeyValuePairs identity(config.secret_locations.begin(), config.secret_locations.end());
    identity.emplace_back(token_url, config.GetSecret("refresh_token"));
    const std::string key =
        ComputeSha256(EncodeQueryString(AddClientFields(config, std::move(identity))));
    const MutexLock lock(mutex_);
    std::erase_if(retained_credentials_,
                  [](const auto& entry) { return entry.second < Clock::now(); });
    std::erase_if(credentials_, [](const auto& entry) { return entry.second.expired(); });
    if (auto existing_credential = credentials_[key].lock()) return existing_credential;
    credentials_[key] = new_credential;
    retained_credentials_[new_credential] = Clock::now() + std::chrono::minutes(1);
    return new_credential;
  }

 private:
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<Credential>> credentials_ GUARDED_BY(mutex_);
  // Keeps each credential alive until its time, for a call that read a token just before rotation.
  std::map<std::shared_ptr<Credential>, Clock::time_point> retained_credentials_ GUARDED_BY(mutex_);
};

struct UserGrant {
  ConnectionConfig config;
  std::string token_url;
  std::weak_ptr<Credential> credential;

  Result<Token> RefreshAccessToken(const Context& context) {
    TRY(context.CheckActive());
    const std::string previous_refresh_token = config.GetSecret("refresh_token");
    // The request is not cancellable: its response may contain the only copy of the next refresh
    // token.
    Grant grant =
        TRY(RequestGrant(token_url,
                         AddClientFields(config, {{"grant_type", "refresh_token"},
                                                  {"refresh_token", previous_refresh_token}}),
                         Context().WithTimeout(seconds(30))));
    if (!grant.refresh_token.empty() && grant.refresh_token != previous_refresh_token) {
      config.secrets["refresh_token"] = grant.refresh_token;
      CredentialRegistry::GetInstance().GetOrRegister(config, token_url, credential.lock());
      if (const auto save_result = config.save_secret("refresh_token", grant.refresh_token);
          !save_result) {
        LogMessage(Format("The new refresh token of {} was not saved: {}", config.name,
                          save_result.error().code));
      }
    }
    return std::move(grant.token);
  }
};

}  // namespace

Result<GoogleServiceAccount> CreateGoogleCredential(const ConnectionConfig& config,
                                                    std::string_view scope) {
  const Json key_file = ParseJson(config.GetSecret("service_account_key")).value_or(nullptr);
  const std::string email = GetString(key_file, "client_email");
  if (GetString(key_file, "type") != "service_account" || email.empty()) {
    return MakeError(
        code::kInvalidSettings,
        "The credential is not a service account's JSON key: expected `type` \"service_account\" "
        "and a `client_email`.",
        {"Ask the connection's owner to enter the whole key file, as Google issued it."});
  }
  const SigningKey key = TRY(SigningKey::ParsePem(GetString(key_file, "private_key")));
  const Json identity{{"iss", email}, {"scope", scope}, {"aud", kGoogleTokenUrl}};

  auto fetch_token = [key, identity, url = config.GetSetting("token_url")](
                         const Context& context) -> Result<Token> {
    Json claims = identity;
    const int64_t now = GetUnixMillis() / 1000;
    claims["iat"] = now;
    claims["exp"] = now + 3600;
    std::string assertion = TRY(key.SignJwt(claims));
    return RequestGrant(url,
                        {{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                         {"assertion", std::move(assertion)}},
                        context)
        .transform([](const Grant& grant) { return grant.token; });
  };
  return GoogleServiceAccount{.email = email,
                              .project_id = GetString(key_file, "project_id"),
                              .credential = std::make_shared<Credential>(std::move(fetch_token))};
}

std::string BuildMicrosoftUrl(std::string_view login_url, std::string_view tenant,
                              std::string_view endpoint) {
  if (login_url.ends_with('/')) login_url.remove_suffix(1);
  return Format("{}/{}/oauth2/v2.0/{}", login_url, PercentEncode(tenant), endpoint);
}

std::shared_ptr<Credential> CreateClientCredential(std::string token_url, std::string client_id,
                                                   std::string client_secret, std::string scope) {
  KeyValuePairs form{{"grant_type", "client_credentials"},
                     {"client_id", std::move(client_id)},
                     {"client_secret", std::move(client_secret)},
                     {"scope", std::move(scope)}};
  return std::make_shared<Credential>(
      [url = std::move(token_url), form = std::move(form)](const Context& context) {
        return RequestGrant(url, form, context).transform([](const Grant& grant) {
          return grant.token;
        });
      });
}

Result<std::shared_ptr<Credential>> CreateUserCredential(const ConnectionConfig& config,
                                                         const OAuthEndpoints& endpoints) {
  if (config.GetSecret("refresh_token").empty()) {
    return MakeError(
        kReconnectRequired,
        Format("No user has signed in to {} yet: it has no refresh token.", config.name),
        {"Ask the connection's owner to connect it in the console."});
  }
  const auto grant = std::make_shared<UserGrant>(config, endpoints.token_url);
  const auto new_credential = std::make_shared<Credential>(
      [grant](const Context& context) { return grant->RefreshAccessToken(context); });
  grant->credential = new_credential;
  return CredentialRegistry::GetInstance().GetOrRegister(config, endpoints.token_url,
                                                         new_credential);
}

Result<std::shared_ptr<Credential>> CreateUserOrClientCredential(const ConnectionConfig& config,
                                                                 const OAuthEndpoints& endpoints,
                                                                 std::string client_scope) {
  if (config.GetSetting("auth") != "client_credentials")
    return CreateUserCredential(config, endpoints);
  if (config.GetSetting("client_id").empty() || config.GetSecret("client_secret").empty()) {
    return MakeError(code::kCredentialMissing,
                     "The connection needs `client_id` and `client_secret`.",
                     {"Ask the connection's owner to enter both."});
  }
  return CreateClientCredential(endpoints.token_url, config.GetSetting("client_id"),
                                config.GetSecret("client_secret"), std::move(client_scope));
}

Result<PendingAuthorization> BeginAuthorization(const ConnectionConfig& config,
                                                const OAuthEndpoints& endpoints,
                                                std::string redirect_uri) {
  TRY(ParseSecureOrigin(endpoints.authorize_url));
  if (config.GetSetting("client_id").empty()) {
    return MakeError(code::kInvalidSettings, "The connection has no `client_id`.",
                     {"Register an application with the provider, and enter its client id."});
  }
  PendingAuthorization authorization{.state = GenerateRandomHex(16),
                                     .verifier = EncodeBase64Url(GenerateRandomBytes(32)),
                                     .redirect_uri = std::move(redirect_uri)};
  KeyValuePairs query{{"response_type", "code"},
                      {"client_id", config.GetSetting("client_id")},
                      {"redirect_uri", authorization.redirect_uri},
                      {"scope", endpoints.scope},
                      {"state", authorization.state},
                      {"code_challenge", EncodeBase64Url(ComputeSha256(authorization.verifier))},
                      {"code_challenge_method", "S256"}};
  query.insert(query.end(), endpoints.authorize_parameters.begin(),
               endpoints.authorize_parameters.end());
  authorization.url = AppendQueryString(endpoints.authorize_url, query);
  return authorization;
}

Result<std::string> ExchangeAuthorizationCode(const ConnectionConfig& config,
                                              const OAuthEndpoints& endpoints,
                                              const PendingAuthorization& authorization,
                                              std::string code, const Context& context) {
  KeyValuePairs form = AddClientFields(config, {{"grant_type", "authorization_code"},
                                                {"code", std::move(code)},
                                                {"redirect_uri", authorization.redirect_uri},
                                                {"code_verifier", authorization.verifier}});
  Grant grant = TRY(RequestGrant(endpoints.token_url, std::move(form), context));
  if (grant.refresh_token.empty()) {
    return MakeError(code::kAuthFailed,
                     "The provider granted access, but returned no refresh token.",
                     {"Allow offline access (refresh tokens) in the application's registration."});
  }
  return std::move(grant.refresh_token);
}

}  // namespace penstock::http_client

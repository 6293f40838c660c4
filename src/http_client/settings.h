#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"

// The settings that the connectors of HTTP services share.
namespace penstock::http_client {

// Returns a URL setting in the "Advanced" group.
Setting MakeEndpointSetting(std::string name, std::string label, std::string_view default_url);

// Fails if the setting `name` is set and is not a secure URL without a query or fragment.
Result<> ValidateEndpoint(const StringMap& settings, const std::string& name);

// Calls `ValidateEndpoint` for each setting whose name ends in "_url". For
// `ConnectorSpec::prepare`.
Result<std::vector<std::string>> ValidateEndpoints(StringMap& settings, const Context& context);

// Returns the settings `client_id`, `client_secret` and `refresh_token`. `application` is the
// provider's term for an OAuth client.
std::vector<Setting> MakeOAuthSettings(std::string_view application);

// Returns the `auth` setting, whose choices are "browser" and `unattended_method`.
Setting MakeAuthSetting(std::string unattended_method);

// Returns the `access` setting, which selects whether a browser sign-in requests the write scope.
// The default is read-only.
Setting MakeAccessSetting();
Result<> CheckWriteAccess(const ConnectionConfig& config);

// Returns the secret setting `service_account_key`, which `CreateGoogleCredential` reads.
Setting MakeServiceAccountKeySetting(std::string help, bool required = true);

// Returns the value of the setting `key`, or `fallback` if it is empty.
std::string GetSettingOrDefault(const ConnectionConfig& config, std::string_view key,
                                std::string fallback);

}  // namespace penstock::http_client

#pragma once

#include <optional>
#include <string>

#include "connector_api/spec.h"
#include "http_client/client.h"
#include "http_client/signing_key.h"

// The URL and the login credential of a Snowflake account.
namespace penstock::connectors::snowflake {

inline constexpr std::string_view kServiceName = "Snowflake";
// The maximum size of one response or result chunk, after decompression.
inline constexpr size_t kMaxChunkBytes = 512 << 20;

std::vector<Setting> BuildSettings();
Result<std::vector<std::string>> PrepareSettings(StringMap& settings, const Context& context);

struct Account {
  http_client::ServiceConfig service;
  std::string name;  // In upper case, without the region or cloud.
  std::string user;
  http_client::KeyValuePairs
      login_parameters;  // The role, warehouse, database and schema, as a login's query parameters.
  std::optional<http_client::SigningKey> private_key;
  std::string access_token;  // Used if there is no `private_key`.
};

// Reads the account's settings and parses its credential, without network I/O.
Result<Account> ReadAccount(const ConnectionConfig& config);

// Returns a new JWT signed with `account.private_key`, or `access_token` if there is no key.
Result<std::string> CreateLoginToken(const Account& account);

// Returns the setting `key` as an object name: in upper case, unless it is in double quotes.
std::string GetObjectName(const ConnectionConfig& config, std::string_view key);

}  // namespace penstock::connectors::snowflake

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/json.h"

namespace penstock {

using StringMap = std::map<std::string, std::string, std::less<>>;

// The settings, secrets and callbacks that a connector receives for one connection.
struct ConnectionConfig {
  std::string name;
  StringMap settings;  // Validated, with defaults filled in.
  StringMap secrets;
  StringMap secret_locations;  // The store location of each secret. It changes on re-entry.
  // Replaces the stored secret `name`, for example when a provider rotates a refresh token.
  std::function<Result<>(std::string_view name, std::string_view value)> save_secret;
  // Returns the workspace directory that contains `host_path`, or an empty string. An agent
  // controls every path below that directory.
  std::function<std::string(const std::string& host_path)> find_enclosing_workspace;

  // These return an empty string, 0 or false if `key` is not set.
  const std::string& GetSetting(std::string_view key) const;
  const std::string& GetSecret(std::string_view key) const;
  int64_t GetInteger(std::string_view key) const;
  bool GetBool(std::string_view key) const { return GetSetting(key) == "true"; }
};

struct ConnectionTestResult {
  std::string message;  // "Connected to PostgreSQL 18.1 as reader."
  std::vector<std::string> warnings;
};

// Identifies a capability interface: `DatabaseSession`, `StorageSession` or `CloudSession`.
enum class Category { kDatabase, kStorage, kCloud };

// One open connection to a source. One call uses it at a time, and it is pooled between calls.
//
// When its `context` is cancelled or expires, a method cancels the work on the server and returns
// promptly. Methods do not propagate library exceptions. An error is `retryable` only if the user's
// request was not sent.
class Session {
 public:
  virtual ~Session() = default;

  // Makes a read-only round trip to the source.
  [[nodiscard]] virtual Result<ConnectionTestResult> TestConnection(const Context& context) = 0;

  // Returns true if the session has no leftover state and appears to be open, without a round trip.
  // The pool calls it after each call and before the next.
  virtual bool IsReusable() { return true; }
};

}  // namespace penstock

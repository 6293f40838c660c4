#pragma once

#include <optional>
#include <string>

#include "base/error.h"

// Access to the OS keyring through the Secret Service API on the user's session bus. A call that
// takes over 20 s, as with an unanswered unlock prompt, fails with `keyring_unavailable`.
namespace penstock::keyring {

inline constexpr std::string_view kUnavailable = "keyring_unavailable";

// The first call must precede the start of any thread. Later calls are thread-safe.
void SetBusAddress(const std::string& address);

Result<> StoreSecret(const std::string& key, const std::string& label, const std::string& secret);
Result<std::optional<std::string>> FindSecret(const std::string& key);
Result<> RemoveSecret(const std::string& key);

}  // namespace penstock::keyring

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"

namespace penstock {

inline constexpr std::string_view kUserOrPasswordWarning =
    "The text before @ could be a user or a password, and was treated as a password. For a user, "
    "write user:@host.";

struct ParsedUrl {
  StringMap settings;
  bool had_password = false;  // The password was dropped; it must be entered as a secret.
  // The `word` of scheme://word@host, if `ConnectorSpec::is_lone_url_user_ambiguous`. It sets
  // `had_password`, and is not in `settings`. Never display or log it.
  std::string user_or_password;
  std::vector<std::string> warnings;
};

// Parses settings from a connection string: a URL, a JDBC or SQLAlchemy URL, or key=value pairs in
// libpq's or ADO.NET's syntax. Error messages never include any part of `url`.
Result<ParsedUrl> ParseConnectionUrl(const ConnectorSpec& spec, std::string_view url);

// Formats `settings` as a URL without a password. Returns an empty string if `spec` has no
// `url_schemes` or `host` is not set.
std::string FormatConnectionUrl(const ConnectorSpec& spec, const StringMap& settings);

const Setting* FindSetting(const ConnectorSpec& spec, std::string_view name);

}  // namespace penstock

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"

// The settings shared by the object store connectors.
namespace penstock {

// Returns `settings` followed by the setting named by `bucket`, `prefix`, `endpoint` and `ca_file`.
std::vector<Setting> AddObjectSettings(std::vector<Setting> settings, const std::string& bucket,
                                       std::string_view endpoint_help);

// Validates and normalizes those settings. Call it from `ConnectorSpec::prepare`.
Result<> ValidateObjectSettings(StringMap& settings, const std::string& bucket_setting);

// Returns true if `text` can be used unescaped in a host name or a URL path.
bool IsPlainName(std::string_view text);

}  // namespace penstock

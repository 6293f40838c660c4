#pragma once

#include <string>
#include <vector>

#include "api/schema.h"
#include "base/data_directory.h"
#include "catalog/users.h"
#include "connector_api/spec.h"

namespace penstock {

// Validates `text` as the value of the setting `key`, and stores it in `settings`. A blank `text`
// clears the setting. Error messages omit `text`, because it may be a misplaced secret.
Result<> ApplySetting(const ConnectorSpec& spec, const std::string& key, std::string_view text,
                      StringMap& settings);

// Calls `ApplySetting` for each of `changes`. A value that is not a string is applied as its JSON
// text, and null clears the setting.
Result<> ApplySettings(const ConnectorSpec& spec, const api::Map<Json>& changes,
                       StringMap& settings);

// Returns a warning for each changed host path that does not exist. It may be created later.
std::vector<std::string> FindMissingPaths(const ConnectorSpec& spec,
                                          const StringMap& previous_settings,
                                          const StringMap& settings);

// Checks required settings, and the host paths that differ from `previous_settings`.
Result<> ValidateSettings(const User& user, const DataDirectory& data_directory,
                          const ConnectorSpec& spec, const StringMap& previous_settings,
                          const StringMap& settings);

}  // namespace penstock

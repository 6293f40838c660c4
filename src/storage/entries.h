#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connector_api/storage.h"

// Helpers for `RemoteEntry`, shared by all storage connectors.
namespace penstock {

// Parses an ISO 8601 timestamp to milliseconds since the Unix epoch, for `modified_millis`.
std::optional<int64_t> ParseIsoTimeMillis(std::string_view iso_time);

// Returns the media type for the extension of `name`.
std::string GuessContentType(std::string_view name);

// Returns the entry at `path`, or nullopt if none exists. Fails if `replace_policy` does not allow
// overwriting it.
Result<std::optional<RemoteEntry>> CheckOverwrite(StorageSession& session, const std::string& path,
                                                  const ReplacePolicy& replace_policy,
                                                  const Context& context);

}  // namespace penstock

#pragma once

#include <string>
#include <string_view>

#include "catalog/connections.h"

namespace penstock {

// Returns the `source_version` of a connection's runs, which changes with each edit.
std::string FormatSourceVersion(std::string_view connection_id, int64_t revision);

// Returns a digest that is equal for runs with the same text, query file, parameters and source
// version.
std::string ComputeRunFingerprint(std::string_view source_key, std::string_view source_version,
                                  std::string_view text);

// Sets `connection_id` in the runs that catalog format 1 stored for current relations, by finding
// the connection and revision that reproduce each run's fingerprint. Call it before serving calls.
Result<> ResolveRunConnections(Catalog& catalog);

}  // namespace penstock

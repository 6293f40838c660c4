#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "connector_api/spec.h"

namespace penstock {

// Returns every connector. The setting `max_concurrency` is appended to each spec's settings.
// The first call aborts the process if `CheckUniqueTypeNames` fails.
const std::vector<ConnectorSpec>& GetConnectorSpecs();

// Fails if a type name or an alias occurs more than once in `specs`.
Result<> CheckUniqueTypeNames(std::span<const ConnectorSpec> specs);

// Returns DuckDB's dialect and the dialect of every connector that has one.
std::vector<const sql::Dialect*> ListSqlDialects();

// Finds a connector by type name or alias. Fails with `unknown_type`, whose details have
// `valid_types` and `suggested_types`.
Result<const ConnectorSpec*> FindConnector(std::string_view type);

// Calls `FindConnector`. If that fails, returns the only connector that the free text `intent`
// matches.
Result<const ConnectorSpec*> InferConnector(std::string_view type, std::string_view intent);

}  // namespace penstock

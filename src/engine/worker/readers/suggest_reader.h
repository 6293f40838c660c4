#pragma once

#include <optional>

#include "engine/worker/readers/tables.h"

namespace penstock::engine {

// Handles `FROM 'name'` where `name` is not a table and has no known extension. Returns an error
// that names the reader to use, or nullopt if `name` matches no file.
std::optional<Error> SuggestReader(const FileTables& tables, const std::string& name);

}  // namespace penstock::engine

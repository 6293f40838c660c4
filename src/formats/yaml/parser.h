#pragma once

#include <string>

#include "base/json.h"

namespace penstock::yaml {

// Parses one YAML document to JSON. An unquoted scalar is a number, a boolean or null only if it is
// one in JSON, so `007` and `no` stay strings. A number that a double would change
// stays raw JSON. `text` must be UTF-8. Only the YAML worker process calls this function, never the
// broker.
Result<Json> ParseDocument(const std::string& text);

}  // namespace penstock::yaml

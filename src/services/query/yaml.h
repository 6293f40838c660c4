#pragma once

#include <string>

#include "base/context.h"
#include "base/json.h"

namespace penstock {

// Runs the parser of formats/yaml/parser.h in a worker process, within the driver memory limit.
Result<Json> ParseYaml(const std::string& text, const Context& context);

}  // namespace penstock

#pragma once

#include <string_view>

#include "base/json.h"

namespace penstock {

// Returns an object with `success` and `operation`, followed by the result's or the error's
// fields.
Json BuildEnvelope(std::string_view operation, Result<Json> outcome);

// The inverse of `BuildEnvelope`: returns `envelope` if `success` is true, and otherwise its
// error.
Result<Json> UnwrapEnvelope(Json envelope);

}  // namespace penstock

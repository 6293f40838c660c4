#pragma once

#include <string_view>

#include "base/error.h"

namespace penstock {

// Accepts only letters, digits, "-" and "_", because `name` is used as a directory name and as a
// shell argument. `object_kind` appears in the error message.
Result<> ValidateName(std::string_view name, std::string_view object_kind);

}  // namespace penstock

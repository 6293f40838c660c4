#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace penstock {

// Returns an Argon2id hash with a random salt, encoded with its version and cost parameters.
Result<std::string> HashPassword(std::string_view password);

// An empty or malformed `hash` matches no password, and takes as long to check as a valid one.
Result<bool> VerifyPassword(std::string_view password, std::string_view hash);

}  // namespace penstock

#pragma once

#include <functional>
#include <string_view>

namespace penstock {

// Runs `work`, and returns false if it threw. An exception that escapes a thread terminates the
// process, so each thread runs its work through this function. It logs `description` and the
// exception's type, but not its message, which may contain a secret.
bool RunCatchingExceptions(std::string_view description,
                           const std::function<void()>& work) noexcept;

}  // namespace penstock

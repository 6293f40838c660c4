#pragma once

#include <cerrno>
#include <chrono>

namespace penstock {

// The delay before a listener retries after `IsResourceExhausted`. The connection stays queued.
inline constexpr std::chrono::milliseconds kAcceptBackoff(100);

// Returns true if `error_number` from accept indicates a lack of descriptors or memory. The socket
// then stays readable, so an immediate retry would spin.
constexpr bool IsResourceExhausted(int error_number) {
  return error_number == EMFILE || error_number == ENFILE || error_number == ENOBUFS ||
         error_number == ENOMEM;
}

}  // namespace penstock

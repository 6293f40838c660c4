#pragma once

#include <utility>

#include "base/error.h"
#include "base/handle.h"

namespace penstock::batch_transport {

// Returns a connected pair of Unix stream sockets. The second has a larger send buffer.
Result<std::pair<Fd, Fd>> CreateSocketPair();

// Sends a copy of `descriptor` without blocking. Returns false if the peer cannot receive it.
[[nodiscard]] bool SendDescriptor(int socket, const Fd& descriptor);

// Blocks until a descriptor arrives. Returns a closed Fd once the peer has closed `socket`.
Fd ReceiveDescriptor(int socket);

}  // namespace penstock::batch_transport

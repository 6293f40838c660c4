#pragma once

#include <stop_token>

#include "dispatch/dispatcher.h"
#include "server/http/message.h"

namespace penstock::mcp {

// Returns the Streamable HTTP handler for /mcp. The bearer token identifies the workspace. `stop`
// cancels every call.
WebHandler MakeHttpHandler(const Dispatcher& operations, Catalog& catalog, std::stop_token stop);

}  // namespace penstock::mcp

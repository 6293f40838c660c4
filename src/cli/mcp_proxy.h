#pragma once

#include "cli/client.h"

namespace penstock {

// Forwards lines between stdin/stdout and the broker's MCP server until stdin closes. If the broker
// disconnects, pending requests fail, and the next request starts a new broker.
Result<> RunMcpProxy(Client& client);

}  // namespace penstock

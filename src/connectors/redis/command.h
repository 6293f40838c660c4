#pragma once

#include "connector_api/database.h"
#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Returns the command of `request`, with its parameters substituted and its name in upper case. The
// input is an operation {command, params} or a line of text with redis-cli quoting. Does not check
// the allowlist.
Result<Command> BuildCommand(const QueryRequest& request);

}  // namespace penstock::connectors::redis

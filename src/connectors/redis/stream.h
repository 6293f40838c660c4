#pragma once

#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Runs XRANGE or XREVRANGE in pages, so that no call blocks the server for long. For each field,
// passes the entry id, the field name and the value to `visitor`, until it returns false.
Result<> ReadStreamRange(Client& client, Command command, const Visitor& visitor,
                         const Context& context);

}  // namespace penstock::connectors::redis

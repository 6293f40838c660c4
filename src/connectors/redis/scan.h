#pragma once

#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Returns the index of the cursor argument, or 0 if `command` is not SCAN, HSCAN, SSCAN or ZSCAN.
size_t GetCursorIndex(const Command& command);

// Iterates until the cursor is 0 or `visitor` returns false. Each element has `values_per_element`
// values, and is visited once even if the server repeats it, as it may during a rehash.
Result<> RunScan(Client& client, Command command, size_t values_per_element, const Visitor& visitor,
                 const Context& context);

}  // namespace penstock::connectors::redis

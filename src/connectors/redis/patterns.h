#pragma once

#include "connector_api/database.h"
#include "connectors/redis/client.h"

namespace penstock::connectors::redis {

// Returns a glob pattern for each of `keys`. For example, "user:17:cart" and "user:alice:cart" both
// map to "user:*:cart".
std::vector<std::string> InferKeyPatterns(const std::vector<std::string>& keys);

// Samples the keyspace and returns one table for each pattern and type, with `schema` empty.
Result<std::vector<TableInfo>> SampleKeys(Client& client, const Context& context);

}  // namespace penstock::connectors::redis

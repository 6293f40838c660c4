#pragma once

#include "http_client/client.h"
#include "http_client/rows.h"

namespace penstock::connectors::snowflake {

// Streams a finished statement's rows to `sink` in order: those inline in `data`, the reply's
// member of that name, and then those of each chunk that it lists. Returns the warnings.
Result<std::vector<std::string>> ReadResult(http_client::Client& client,
                                            const http_client::Node& data, BatchSink& sink,
                                            std::optional<uint64_t> row_limit,
                                            const Context& context);

}  // namespace penstock::connectors::snowflake

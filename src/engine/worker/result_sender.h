#pragma once

#include "duckdb_adapter/database.h"
#include "engine/protocol/channel.h"

namespace penstock::engine {

// Sends up to `row_limit` of `rows` on `channel`, cast to the types of `Batch`. Returns warnings.
Result<std::vector<std::string>> SendResult(duckdb_database database, duck::QueryResult rows,
                                            uint64_t row_limit, Channel& channel);

}  // namespace penstock::engine

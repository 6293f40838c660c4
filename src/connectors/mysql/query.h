#pragma once

#include "connector_api/database.h"
#include "connectors/mysql/server_profile.h"
#include "sql/parameters.h"

namespace penstock::connectors::mysql {

// Prepares and runs `statement`, writes its rows to `sink`, and returns the warnings. If it stops
// before the last row, it aborts the connection, and the query may still be running on the server.
Result<std::vector<std::string>> RunStatement(Client& client, ServerProfile& profile,
                                              const sql::Statement& statement,
                                              std::optional<uint64_t> row_limit, BatchSink& sink,
                                              const Context& context);

}  // namespace penstock::connectors::mysql

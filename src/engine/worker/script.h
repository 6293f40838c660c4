#pragma once

#include "engine/protocol/channel.h"
#include "engine/protocol/messages.h"
#include "engine/worker/engine_state.h"

namespace penstock::engine {

// Executes the statements of `request.sql` on `connection`. Sends a `StatementNotification` on
// `channel` before each statement, and then the rows of the last one.
Result<QueryResponse> RunScript(EngineState& engine_state, duckdb_connection connection,
                                const QueryRequest& request, Channel& channel,
                                const std::stop_token& stop);

}  // namespace penstock::engine

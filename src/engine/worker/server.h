#pragma once

#include "engine/worker/engine_state.h"

namespace penstock::engine {

// Serves each request that arrives on the control socket on its own thread. Returns once the broker
// has closed that socket and every request has ended.
void ServeRequests(EngineState& engine_state);

}  // namespace penstock::engine

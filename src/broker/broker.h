#pragma once

#include <functional>

#include "base/json.h"

namespace penstock {

// Runs the broker until a signal or a request stops it. `options` are those of `penstock serve`,
// plus `"on_demand": true` if a client started it. `on_ready` is called once the sockets listen.
Result<> RunBroker(const Json& options, const std::function<void(const Json& fields)>& on_ready);

}  // namespace penstock

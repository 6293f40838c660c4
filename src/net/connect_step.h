#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace penstock::net {

// The steps of connecting to a server, in order.
enum class ConnectStep { kName, kPort, kTunnel, kTls, kLogin, kDatabase };

// Returns an error whose message starts with `step` and whose envelope has a `step` field. The code
// is `auth_failed` for `kLogin`, `not_found` for `kDatabase`, and `unreachable` otherwise.
[[nodiscard]] std::unexpected<Error> MakeStepError(ConnectStep step, std::string_view cause,
                                                   std::vector<std::string> next_actions);

// Reports `error` as a failure of `step`, such as a DNS failure within `kTunnel`, and keeps its
// code. A `cancelled` error is returned unchanged.
[[nodiscard]] std::unexpected<Error> WrapStepError(ConnectStep step, Error error);

}  // namespace penstock::net

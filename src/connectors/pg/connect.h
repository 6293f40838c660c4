#pragma once

#include <libpq-fe.h>

#include "connector_api/network.h"

namespace penstock::connectors::pg {

using ConnectionHandle = Handle<PGconn, PQfinish>;

// Unsets libpq's environment variables in this process, because no option overrides some of them.
void UnsetLibpqEnvironment();

// Connects and logs in using only `config`. An error names the connection step that failed.
Result<ConnectionHandle> Connect(const ConnectionConfig& config, const Route& route,
                                 const Context& context);

// Sends a cancel request for the statement running on `connection`, over a separate socket.
Result<> SendCancel(PGconn* connection, const Context& context);

}  // namespace penstock::connectors::pg

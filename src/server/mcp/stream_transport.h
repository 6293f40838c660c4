#pragma once

#include <stop_token>

#include "access/audit_log.h"
#include "dispatch/dispatcher.h"
#include "ipc/channel.h"

namespace penstock::mcp {

// Serves the messages that `penstock mcp` forwards, until it disconnects or `stop` is requested.
// Either event cancels the calls in progress.
void ServeStream(const Dispatcher& operations, Catalog& catalog, AuditLog& audit_log,
                 const std::string& workspace_id, Channel& channel, const std::stop_token& stop);

}  // namespace penstock::mcp

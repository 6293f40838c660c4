#pragma once

#include "access/audit_log.h"
#include "server/http/server.h"

namespace penstock {

// Wraps `handler` to audit each request that gets status 401. The records are rate-limited, so that
// unauthenticated clients cannot fill the log.
WebHandler AddAuthFailureAudit(const WebServer& server, AuditLog& audit_log, std::string transport,
                               WebHandler handler);

}  // namespace penstock

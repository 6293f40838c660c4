#pragma once

#include "access/audit_log.h"
#include "access/principal.h"
#include "api/diagnostics/audit.h"

namespace penstock {

// Returns the page of audit records that matches `request`. A member sees only their own calls and
// those in workspaces that they owned at the time.
Result<api::AuditResponse> SearchAuditLog(Catalog& catalog, AuditLog& audit_log,
                                          const Principal& caller,
                                          const api::AuditRequest& request);

}  // namespace penstock

#include "api/diagnostics/audit.h"

#include "dispatch/request_context.h"
#include "services/diagnostics/audit_search.h"

namespace penstock::handlers {

Result<api::AuditResponse> HandleAudit(RequestContext& call, const api::AuditRequest& request,
                                       Catalog& catalog, AuditLog& audit_log) {
  return SearchAuditLog(catalog, audit_log, call.caller, request);
}

}  // namespace penstock::handlers

#include "server/console/auth_failure_audit.h"

#include "base/format.h"
#include "server/console/client_identity.h"

namespace penstock {

WebHandler AddAuthFailureAudit(const WebServer& server, AuditLog& audit_log, std::string transport,
                               WebHandler handler) {
  return [&server, &audit_log, transport = std::move(transport),
          handler = std::move(handler)](const WebRequest& request) {
    WebResponse response = handler(request);
    if (response.status != 401) return response;
    const std::string detail = Format(
        "{} from {}", request.GetHeader("authorization").empty() ? "no token" : "wrong token",
        GetClientAddress(request, server.config()));
    audit_log.AddRefusal({.timestamp = GetUnixMillis(),
                          .transport = transport,
                          .operation = "sign_in",
                          .detail = detail,
                          .outcome = std::string(code::kAuthFailed)},
                         /*is_anonymous=*/true);
    return response;
  };
}

}  // namespace penstock

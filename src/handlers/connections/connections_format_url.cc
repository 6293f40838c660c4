#include "api/connections/connections_format_url.h"

#include "connector_api/url.h"
#include "connectors/registry.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

Result<api::ConnectionsFormatUrlResponse> HandleConnectionsFormatUrl(
    RequestContext& /*call*/, const api::ConnectionsFormatUrlRequest& request) {
  const ConnectorSpec& spec = *TRY(FindConnector(request.type));
  StringMap url_settings;
  for (const char* key : {"host", "port", "database", "user", "tls"}) {
    const auto setting = request.settings.find(key);
    url_settings[key] = setting == request.settings.end() ? "" : setting->second;
  }
  return api::ConnectionsFormatUrlResponse{.url = FormatConnectionUrl(spec, url_settings)};
}

}  // namespace penstock::handlers

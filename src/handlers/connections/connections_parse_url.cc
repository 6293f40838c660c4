#include "api/connections/connections_parse_url.h"

#include "connector_api/url.h"
#include "connectors/registry.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

Result<api::ConnectionsParseUrlResponse> HandleConnectionsParseUrl(
    RequestContext& /*call*/, const api::ConnectionsParseUrlRequest& request) {
  const ConnectorSpec& spec = *TRY(FindConnector(request.type));
  ParsedUrl parsed_url = TRY(ParseConnectionUrl(spec, request.url));
  if (!parsed_url.user_or_password.empty())
    parsed_url.warnings.emplace_back(kUserOrPasswordWarning);
  return api::ConnectionsParseUrlResponse{.settings = parsed_url.settings,
                                          .url = FormatConnectionUrl(spec, parsed_url.settings),
                                          .had_password = parsed_url.had_password,
                                          .warnings = std::move(parsed_url.warnings)};
}

}  // namespace penstock::handlers

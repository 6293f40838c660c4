#include "api/connections/connections_types.h"

#include <array>
#include <utility>

#include "access/grants.h"
#include "base/text.h"
#include "connectors/registry.h"
#include "dispatch/request_context.h"

namespace penstock::handlers {

namespace {

api::SettingInfo DescribeSetting(const Setting& setting) {
  // Indexed by `SettingKind`.
  constexpr std::array kKindNames = {"text",      "integer",     "boolean", "choice",
                                     "host_file", "host_folder", "secret"};
  return {.name = setting.name,
          .label = setting.label,
          .help = setting.help,
          .kind = kKindNames.at(std::to_underlying(setting.kind)),
          .required = setting.required,
          .default_value = setting.default_value,
          .choices = setting.choices,
          .group = setting.group,
          .multiline = setting.multiline};
}

api::ConnectorInfo DescribeConnector(const ConnectorSpec& spec) {
  // Indexed by `Category`.
  constexpr std::array kCategoryNames = {"database", "storage", "cloud"};
  api::ConnectorInfo info{.type = spec.type,
                          .label = spec.label,
                          .category = kCategoryNames.at(std::to_underlying(spec.category)),
                          .aliases = spec.aliases,
                          .oauth = spec.oauth != nullptr,
                          .grants = ListGrants(spec.category),
                          .default_grants = GetDefaultGrants(spec.category)};
  for (const std::string& scheme : spec.url_schemes)
    info.url_schemes.push_back(ReplaceAll(scheme, "+tls", ""));
  for (const Setting& setting : spec.settings) info.settings.push_back(DescribeSetting(setting));
  return info;
}

}  // namespace

Result<api::ConnectionsTypesResponse> HandleConnectionsTypes(
    RequestContext& /*call*/, const api::ConnectionsTypesRequest& request) {
  api::ConnectionsTypesResponse response;
  if (request.type.empty()) {
    for (const ConnectorSpec& spec : GetConnectorSpecs())
      response.types.push_back(DescribeConnector(spec));
  } else {
    response.types.push_back(DescribeConnector(*TRY(FindConnector(request.type))));
  }
  return response;
}

}  // namespace penstock::handlers

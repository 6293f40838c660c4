#pragma once

#include "api/operation.h"

namespace penstock::api {

struct ConnectionsTypesRequest {
  std::string type;
};
API_SCHEMA(ConnectionsTypesRequest,
           FIELD(type, .option = "TYPE", .help = "The type whose settings to list."));

struct SettingInfo {
  std::string name;
  std::string label;
  std::string help;
  std::string kind;
  bool required = false;
  std::string default_value;
  std::vector<std::string> choices;
  std::string group;
  bool multiline = false;
};
API_SCHEMA(SettingInfo, FIELD(name), FIELD(label), FIELD(help),
           FIELD(kind, .choices = "text|integer|boolean|choice|host_file|host_folder|secret"),
           FIELD(required), FIELD(default_value, .name = "default"), FIELD(choices), FIELD(group),
           FIELD(multiline));

struct ConnectorInfo {
  std::string type;
  std::string label;
  std::string category;
  std::vector<std::string> aliases;
  std::vector<std::string> url_schemes;
  bool oauth = false;
  std::vector<std::string> grants;
  std::vector<std::string> default_grants;
  std::vector<SettingInfo> settings;
};
API_SCHEMA(ConnectorInfo, FIELD(type), FIELD(label),
           FIELD(category, .choices = "database|storage|cloud"), FIELD(aliases), FIELD(url_schemes),
           FIELD(oauth), FIELD(grants), FIELD(default_grants), FIELD(settings));

struct ConnectionsTypesResponse {
  std::vector<ConnectorInfo> types;
};
API_SCHEMA(ConnectionsTypesResponse, FIELD(types));

inline constexpr Operation<ConnectionsTypesRequest, ConnectionsTypesResponse> kConnectionsTypes{{
    .name = "connections.types",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "List the connection types, or one type's settings.",
                .examples = {"penstock connections types pg"}},
}};

}  // namespace penstock::api

#pragma once

#include "api/operation.h"

namespace penstock::api {

struct InstallDemoConnectionRequest {
  std::string demo_connection;
  std::string display_name;
  std::string intent_text;  // Used only if `demo_connection` is empty.
};
API_SCHEMA(InstallDemoConnectionRequest, FIELD(demo_connection), FIELD(display_name),
           FIELD(intent_text, .help = "What the user asked for."));

struct InstallDemoConnectionResponse {
  std::string connection_name;
  std::string connection_id;
  std::string display_name;
  std::string type;
  std::string message;
  std::vector<std::string> next_actions;
};
API_SCHEMA(InstallDemoConnectionResponse, FIELD(connection_name), FIELD(connection_id),
           FIELD(display_name), FIELD(type), FIELD(message), FIELD(next_actions));

struct DemoConnectionInfo {
  std::string name;
  std::string display_name;
  std::string description;
};
API_SCHEMA(DemoConnectionInfo, FIELD(name), FIELD(display_name), FIELD(description));

// The details of the `not_found` error, if the request does not match exactly one sample.
struct DemoConnectionList {
  std::vector<DemoConnectionInfo> available_demo_connections;
};
API_SCHEMA(DemoConnectionList, FIELD(available_demo_connections));

inline constexpr Operation<InstallDemoConnectionRequest, InstallDemoConnectionResponse>
    kInstallDemoConnection{{
        .name = "install_demo_connection",
        .tool =
            {.name = "install_demo_connection",
             .description =
                 "Add a sample connection for trying Penstock. If none matches, lists the samples.",
             .effect = ToolEffect::kAdditive,
             .sort_order = 10},
    }};

}  // namespace penstock::api

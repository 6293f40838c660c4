#pragma once

#include "api/connections/types.h"
#include "api/operation.h"

namespace penstock::api {

struct AgentConnectionInfo {
  std::string name;
  std::string connection_id;
  std::string display_name;
  std::string type;
  std::string status;
  std::vector<std::string> capabilities;
  std::string workspace_path;
  std::string fix;  // How a user can make the connection available.
};
API_SCHEMA(AgentConnectionInfo, FIELD(name), FIELD(connection_id), FIELD(display_name), FIELD(type),
           FIELD(status, .choices = kConnectionStatuses), FIELD(capabilities),
           FIELD(workspace_path), FIELD(fix, .omit_empty = true));

struct AgentConnectionListResponse {
  size_t count = 0;
  std::vector<AgentConnectionInfo> connections;
};
API_SCHEMA(AgentConnectionListResponse, FIELD(count), FIELD(connections));

inline constexpr Operation<EmptyRequest, AgentConnectionListResponse> kList{{
    .name = "list",
    .is_audited = false,
    .command = {.summary = "List this workspace's connections and the operations that each allows.",
                .examples = {"connection list --json"}},
    .tool = {.name = "connections_list",
             .description =
                 "List this workspace's connections, with status and capabilities. Start here.",
             .sort_order = 1},
}};

}  // namespace penstock::api

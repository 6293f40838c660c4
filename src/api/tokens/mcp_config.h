#pragma once

#include "api/operation.h"

namespace penstock::api {

struct McpConfigRequest {
  std::string host;
  std::optional<std::string> workspace;
  bool http = false;
};
API_SCHEMA(McpConfigRequest,
           FIELD(host, .option = "HOST",
                 .help = "claude-code, claude-desktop, codex, cursor or vscode.",
                 .cli_required = true),
           FIELD(workspace, .option = "--workspace W", .help = kWorkspaceHelp),
           FIELD(http, .option = "--http", .help = "Connect over HTTP, with a token."));

struct McpConfigResponse {
  std::string host;
  std::string workspace;
  std::string transport;
  std::string file;  // The host's configuration file.
  std::string snippet;
  std::vector<std::string> next_actions;
};
API_SCHEMA(McpConfigResponse, FIELD(host), FIELD(workspace),
           FIELD(transport, .choices = "stdio|http"), FIELD(file), FIELD(snippet),
           FIELD(next_actions));

inline constexpr Operation<McpConfigRequest, McpConfigResponse> kMcpConfig{{
    .name = "mcp.config",
    .role = RequiredRole::kMember,
    .is_audited = false,
    .command = {.summary = "Print the snippet that registers Penstock with a host.",
                .examples = {"penstock mcp config claude-code",
                             "penstock mcp config codex --http"}},
}};

}  // namespace penstock::api

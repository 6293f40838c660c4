#include "api/tokens/mcp_config.h"

#include "access/workspace_ownership.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "dispatch/request_context.h"
#include "services/auth/mcp_hosts.h"
#include "services/auth/token_manager.h"

namespace penstock::handlers {

Result<api::McpConfigResponse> HandleMcpConfig(RequestContext& call,
                                               const api::McpConfigRequest& request,
                                               Catalog& catalog, const TokenManager& tokens,
                                               const DataDirectory& data_directory) {
  const McpHost& host = *TRY(FindMcpHost(request.host));
  const Workspace workspace = TRY(ResolveWorkspace(catalog, call.caller, request.workspace));
  api::McpConfigResponse response{.host = std::string(host.name),
                                  .workspace = workspace.name,
                                  .transport = request.http ? "http" : "stdio",
                                  .file = std::string(host.file),
                                  .next_actions = {Format("Add this to {}.", host.file)}};
  if (!request.http) {
    response.snippet = FormatStdioSnippet(host, workspace.name, data_directory.root);
    return response;
  }
  if (host.token_placeholder.empty()) {
    return MakeError(code::kUsage, Format("{} supports only stdio for a local server.", host.name),
                     {"Omit --http."});
  }
  response.snippet = FormatHttpSnippet(host, TRY(tokens.GetMcpUrl()));
  response.next_actions.push_back(
      Format("Create a token with `penstock tokens create --workspace {}`, and {}.", workspace.name,
             host.prompts_for_token ? "paste it when asked" : "set PENSTOCK_TOKEN to it"));
  return response;
}

}  // namespace penstock::handlers

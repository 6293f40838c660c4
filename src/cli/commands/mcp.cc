#include "api/tokens/mcp_config.h"
#include "api/tokens/tokens_create.h"
#include "api/tokens/tokens_list.h"
#include "base/format.h"
#include "cli/client.h"
#include "cli/derived_command.h"
#include "cli/mcp_proxy.h"
#include "cli/render.h"

namespace penstock::commands::mcp {
namespace {

Result<int> ServeMcp(Invocation& invocation) {
  invocation.client.SetAgentWorkspace(GetString(invocation.arguments, "workspace"));
  TRY(RunMcpProxy(invocation.client));
  return 0;
}

std::string RenderSnippet(const api::McpConfigResponse& response) { return response.snippet; }

std::string RenderNewToken(const api::TokensCreateResponse& response) {
  return FormatDetails(api::Encode(response), {"id", "workspace", "user", "url", "token"});
}

std::string RenderTokens(const api::TokensListResponse& response) {
  if (response.tokens.empty()) return "There are no tokens.";
  return Format("MCP endpoint: {}\n\n{}", response.url, FormatTable(api::Encode(response.tokens)));
}

}  // namespace

std::vector<Command> Declare() {
  const Command serve{.program = Program::kPenstock,
                      .name = "mcp",
                      .summary = "Serve MCP on standard input and output, for an agent's host.",
                      .options = {{.name = "--workspace",
                                   .help = std::string(api::kWorkspaceHelp),
                                   .value_name = "W"}},
                      .examples = {"penstock mcp --workspace analysis"},
                      .run = ServeMcp};
  return {serve, DeriveCommand(api::kMcpConfig, RenderSnippet),
          DeriveCommand(api::kTokensCreate, RenderNewToken),
          DeriveCommand(api::kTokensList, RenderTokens)};
}

}  // namespace penstock::commands::mcp

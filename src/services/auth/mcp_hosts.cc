#include "services/auth/mcp_hosts.h"

#include "base/data_directory.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"

namespace penstock {

namespace {

constexpr McpHost kHosts[] = {
    {"claude-code", ".mcp.json in the project", "mcpServers", "${PENSTOCK_TOKEN}", true},
    {"claude-desktop", "claude_desktop_config.json", "mcpServers", ""},
    {"codex", "~/.codex/config.toml", "", "PENSTOCK_TOKEN"},
    {"cursor", ".cursor/mcp.json or ~/.cursor/mcp.json", "mcpServers", "${env:PENSTOCK_TOKEN}"},
    {"vscode", ".vscode/mcp.json", "servers", "${input:penstock-token}", true, true},
};

// Callers format values with `SerializeJson`, because JSON strings and arrays are also valid TOML.
std::string FormatTomlTable(std::string_view lines) {
  return Format("[mcp_servers.penstock]\n{}\ntool_timeout_sec = 600", lines);
}

Json BuildJsonDocument(const McpHost& host, std::string_view transport, const Json& fields) {
  Json server = Json::object();
  if (host.has_type_field) server["type"] = transport;
  server.update(fields);
  return {{host.servers_key, {{"penstock", server}}}};
}

}  // namespace

Result<const McpHost*> FindMcpHost(std::string_view name) {
  std::vector<std::string> host_names;
  for (const McpHost& host : kHosts) {
    if (EqualsIgnoringCase(host.name, name)) return &host;
    host_names.emplace_back(host.name);
  }
  return MakeError(code::kUsage,
                   Format("The host must be one of: {}.", JoinStrings(host_names, ", ")));
}

// MCP hosts pass few environment variables to the server, so the snippet sets PENSTOCK_HOME.
std::string FormatStdioSnippet(const McpHost& host, const std::string& workspace_name,
                               const fs::path& data_directory) {
  const fs::path program = GetInstallDirectory() / "bin/penstock";
  const Json arguments = {"mcp", "--workspace", workspace_name};
  if (host.servers_key.empty()) {
    return FormatTomlTable(Format("command = {}\nargs = {}\nenv = {{ PENSTOCK_HOME = {} }}",
                                  SerializeJson(program), SerializeJson(arguments),
                                  SerializeJson(data_directory)));
  }
  return SerializeJsonIndented(BuildJsonDocument(
      host, "stdio",
      {{"command", program}, {"args", arguments}, {"env", {{"PENSTOCK_HOME", data_directory}}}}));
}

std::string FormatHttpSnippet(const McpHost& host, const std::string& url) {
  if (host.servers_key.empty()) {
    return FormatTomlTable(Format("url = {}\nbearer_token_env_var = {}", SerializeJson(url),
                                  SerializeJson(host.token_placeholder)));
  }
  const std::string authorization = Format("Bearer {}", host.token_placeholder);
  Json document = BuildJsonDocument(
      host, "http", {{"url", url}, {"headers", {{"Authorization", authorization}}}});
  if (host.prompts_for_token) {
    document["inputs"].push_back({{"type", "promptString"},
                                  {"id", "penstock-token"},
                                  {"description", "Penstock token"},
                                  {"password", true}});
  }
  return SerializeJsonIndented(document);
}

}  // namespace penstock

#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace penstock {

// The configuration format of a program that can connect to Penstock over MCP.
struct McpHost {
  std::string_view name;
  std::string_view file;
  std::string_view servers_key;        // The top-level JSON key of the server list. Empty for TOML.
  std::string_view token_placeholder;  // Empty if the host supports only stdio.
  bool has_type_field = false;
  bool prompts_for_token = false;  // Otherwise the host reads $PENSTOCK_TOKEN.
};

// `name` is matched case-insensitively. An unknown name is a `usage` error.
Result<const McpHost*> FindMcpHost(std::string_view name);

// Both return text to add to `host.file`. Neither contains a token.
std::string FormatStdioSnippet(const McpHost& host, const std::string& workspace_name,
                               const fs::path& data_directory);
std::string FormatHttpSnippet(const McpHost& host, const std::string& url);

}  // namespace penstock

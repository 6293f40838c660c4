#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/registry.h"

namespace penstock::mcp {

// The MCP view of an operation whose declaration has a `tool`.
struct Tool {
  api::ToolSpec spec;
  std::string_view operation;
  // The values of the `operation` parameter. Empty if the tool has no such parameter.
  std::vector<std::string> operation_choices;
  std::vector<api::Field> parameters;  // All but `operation`. Each has its `tool_name` set.
};

// Returns null if no tool is named `name`.
const Tool* FindTool(std::string_view name);

// Returns the JSON array for `tools/list`.
const std::string& GetToolListJson();

struct OperationCall {
  std::string_view operation;
  Json arguments;
};

// Maps the arguments of a tool call to the operation's request fields. Fails with `usage` for an
// unknown argument or an invalid `operation`. Moves the values out of `arguments` on success only.
Result<OperationCall> ConvertToOperationCall(const Tool& tool, Json& arguments);

}  // namespace penstock::mcp

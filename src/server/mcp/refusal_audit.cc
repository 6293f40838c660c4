#include "server/mcp/message_dispatcher.h"

namespace penstock::mcp {

void AuditRefusals(const Dispatcher& operations, const Principal& caller,
                   const MessageDispatcher& dispatcher) {
  for (const auto& [tool_name, arguments, error] : dispatcher.refusals()) {
    const Tool* tool = FindTool(tool_name);
    operations.AuditRejectedCall(caller, tool != nullptr ? tool->operation : tool_name,
                                 {.connection = GetConnectionArgument(caller, arguments),
                                  .detail = tool_name,
                                  .statement = GetString(arguments, "sql")},
                                 error);
  }
}

}  // namespace penstock::mcp

#include "api/connections/list.h"

#include "api/query/test.h"
#include "base/format.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::list {
namespace {

std::string RenderList(const api::AgentConnectionListResponse& response) {
  std::string text = FormatTable(api::Encode(response.connections),
                                 {"name", "type", "status", "capabilities", "display_name"});
  for (const api::AgentConnectionInfo& connection : response.connections) {
    if (!connection.fix.empty()) text += "\n" + FormatCell(connection.fix);
  }
  return text;
}

std::string RenderTest(const api::TestResponse& response) {
  return Format("{} ({} ms)", FormatCell(response.message), response.duration_ms);
}

}  // namespace

std::vector<Command> Declare() {
  return {DeriveCommand(api::kList, RenderList), DeriveCommand(api::kTest, RenderTest)};
}

}  // namespace penstock::commands::list

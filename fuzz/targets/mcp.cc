// Input: the bytes that an MCP client writes to the stream. Tool calls are validated but not run.

#include "base/text.h"
#include "ipc/channel.h"
#include "ipc/json_rpc.h"
#include "server/mcp/message_dispatcher.h"
#include "support.h"

namespace penstock::fuzz {
namespace {

// Small enough that fuzzer inputs exceed it.
constexpr size_t kMaxLineBytes = 512;

void RequireWellFormed(const std::string& reply) {
  const auto parsed_reply = ParseJson(reply);
  RequireProperty(parsed_reply && !reply.contains('\n'), "a reply is one line of JSON", reply);
  for (const Json& message :
       parsed_reply->is_array() ? *parsed_reply : Json::array({*parsed_reply})) {
    const Json& id = GetMember(message, "id");
    RequireProperty(
        GetString(message, "jsonrpc") == "2.0" &&
            (message.contains("error") ? !message.contains("result")
                                       : message.contains("result") && rpc::IsValidId(id)),
        "a reply is an error, or a result with an id", reply);
  }
}

}  // namespace

void RunFuzzTarget(FuzzInput input) {
  Channel channel(CreateSocketWithData(input.remaining()));
  mcp::CallTracker call_tracker;
  std::vector<std::string> lines = SplitString(input.remaining(), '\n');
  if (!lines.empty()) lines.pop_back();  // The last line has no newline.
  for (const std::string& input_line : lines) {
    const auto line = channel.Receive({}, kMaxLineBytes);
    RequireProperty(input_line.size() > kMaxLineBytes ? !line : line && *line == input_line,
                    "a line is received intact, or only that line is rejected");
    if (!line) continue;
    const std::string reply = mcp::MessageDispatcher(call_tracker, input_line).ExtractReply();
    if (!reply.empty()) RequireWellFormed(reply);
  }
}

}  // namespace penstock::fuzz

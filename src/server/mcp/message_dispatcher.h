#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dispatch/dispatcher.h"
#include "server/mcp/call_tracker.h"
#include "server/mcp/tools.h"

namespace penstock::mcp {

// The HTTP headers that mirror fields of an MCP message. An absent header is an empty string.
struct McpHeaders {
  std::string version;
  std::string method;
  std::string name;
  std::string session;
};

// Dispatches one client message or batch, and builds its reply. It supports the modern and the
// legacy protocol versions, and keeps no state between messages.
class MessageDispatcher {
 public:
  using NotificationSink = std::function<void(std::string message)>;

  // Handles every request except tool calls, which it registers with `call_tracker` so that they
  // can be cancelled. Never blocks.
  MessageDispatcher(CallTracker& call_tracker, std::string_view text,
                    std::optional<McpHeaders> headers = {});

  bool HasCalls() const { return !calls_.empty(); }
  // Returns whether any call is to a tool with `is_long_running`.
  bool HasLongRunningCall() const;
  bool IsProgressRequested() const;
  bool is_modern() const { return is_modern_; }
  bool is_handshake() const { return is_handshake_; }
  int http_status() const { return http_status_; }

  // A tool call that the constructor rejected. The transport writes its audit record.
  struct Refusal {
    std::string tool;
    Json arguments;
    Error error;
  };
  const std::vector<Refusal>& refusals() const { return refusals_; }

  // Runs the tool calls and returns the reply, which is empty for a notification or a cancelled
  // call. `notify` may be called from any thread, but never concurrently.
  std::string RunCalls(const Dispatcher& operations, const Result<Principal>& caller,
                       const std::stop_token& stop, const NotificationSink& notify);
  // Returns the reply. Use it instead of `RunCalls` if `HasCalls` is false.
  std::string ExtractReply();

 private:
  struct ToolCall {
    Json id;
    const Tool* tool;
    OperationCall request;
    Json progress_token;
    CallTracker::CallHandle call_handle;
  };

  void HandleMessage(Json& message);
  bool ValidateModernRequest(const Json& id, std::string_view method, const Json& params);
  void DispatchRequest(const Json& id, std::string_view method, Json& params);
  void BeginCall(const Json& id, Json& params);
  std::string MakeCancellationKey(const Json& id) const;

  void AddResultReply(const Json& id, Json result, bool is_cacheable = false);
  void AddToolResultReply(const Json& id, const Json& envelope);
  void AddErrorReply(const Json& id, int http_status, int code, std::string_view message,
                     const Json& data = nullptr);

  CallTracker* call_tracker_;
  std::optional<McpHeaders> headers_;
  bool is_batch_ = false;
  bool is_modern_ = false;
  bool is_handshake_ = false;
  int http_status_ = 200;
  std::vector<std::string> replies_;
  std::vector<ToolCall> calls_;
  std::vector<Refusal> refusals_;
};

// Writes an audit record for each of `dispatcher.refusals()`.
void AuditRefusals(const Dispatcher& operations, const Principal& caller,
                   const MessageDispatcher& dispatcher);

}  // namespace penstock::mcp

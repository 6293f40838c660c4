#include "server/mcp/message_dispatcher.h"

#include <algorithm>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "ipc/envelope.h"
#include "ipc/json_rpc.h"
#include "ipc/progress_relay.h"

namespace penstock::mcp {
namespace {

constexpr std::string_view kModernVersion = "2026-07-28";
constexpr std::string_view kLegacyVersions[] = {"2025-11-25", "2025-06-18", "2025-03-26"};
constexpr std::string_view kVersionKey = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
constexpr std::string_view kInstructions =
#include "server/mcp/instructions.md.inc"
    ;

constexpr int kLegacyResourceNotFound = -32002;
constexpr int kHeaderMismatch = -32020;
constexpr int kUnsupportedVersion = -32022;

constexpr auto kProgressInterval = std::chrono::milliseconds(250);
// Clients read at most 10 MiB per message, so a larger result than this is sent only as text,
// without `structuredContent`.
constexpr size_t kMaxStructuredContentBytes = 2 << 20;

bool IsLegacyVersion(std::string_view version) {
  return std::ranges::contains(kLegacyVersions, version);
}

Json MakeServerInfo() { return {{"name", "penstock"}, {"version", GetVersion()}}; }

Json MakeCapabilities() { return MakeRawJson(R"({"tools":{"listChanged":false},"resources":{}})"); }

std::string FormatProgressNotification(const Json& token, const Progress& progress) {
  Json params = {{"progressToken", token},
                 {"progress", progress.completed_count},
                 {"message", Format("{} {}", progress.completed_count, progress.unit)}};
  if (progress.total_count != 0) params["total"] = progress.total_count;
  return SerializeJson(
      {{"jsonrpc", "2.0"}, {"method", "notifications/progress"}, {"params", params}});
}

}  // namespace

MessageDispatcher::MessageDispatcher(CallTracker& call_tracker, std::string_view text,
                                     std::optional<McpHeaders> headers)
    : call_tracker_(&call_tracker), headers_(std::move(headers)) {
  auto message = ParseJson(text, LongNumberMode::kKeepRaw);
  if (!message) {
    AddErrorReply(nullptr, 400, rpc::kParseError, message.error().message);
  } else if (!message->is_array()) {
    HandleMessage(*message);
  } else if (message->empty() || message->size() > kMaxConcurrentCalls) {
    AddErrorReply(nullptr, 400, rpc::kInvalidRequest,
                  Format("The batch has {} messages; expected 1 to {}.", message->size(),
                         kMaxConcurrentCalls));
  } else {
    is_batch_ = true;
    for (Json& member : *message) HandleMessage(member);
  }
}

void MessageDispatcher::HandleMessage(Json& message) {
  const Json id = rpc::IsValidId(GetMember(message, "id")) ? GetMember(message, "id") : Json();
  const std::string method = GetString(message, "method");
  // This server sends no requests, so a JSON-RPC response is ignored.
  if (method.empty() && (message.contains("result") || message.contains("error"))) return;
  if (GetString(message, "jsonrpc") != "2.0" || method.empty() ||
      (id.is_null() && message.contains("id"))) {
    return AddErrorReply(
        id, 400, rpc::kInvalidRequest,
        "A message requires `jsonrpc` \"2.0\" and a `method`, and its `id` must be a string "
        "or an integer.");
  }
  Json& params = message["params"];
  if (id.is_null()) {
    const bool can_match_request = !headers_ || !headers_->session.empty();
    if (method == "notifications/cancelled" && can_match_request) {
      call_tracker_->CancelCall(MakeCancellationKey(GetMember(params, "requestId")));
    }
    return;
  }
  if (params.is_null()) params = Json::object();
  if (!params.is_object())
    return AddErrorReply(id, 400, rpc::kInvalidParams, "`params` must be an object.");

  const bool is_modern =
      GetMember(params, "_meta").contains(kVersionKey) ||
      (headers_ && !headers_->version.empty() && !IsLegacyVersion(headers_->version));
  if (is_modern && is_batch_) {
    return AddErrorReply(id, 400, rpc::kInvalidRequest,
                         "This protocol version does not support batches.");
  }
  is_modern_ = is_modern;
  if (!is_modern || ValidateModernRequest(id, method, params)) DispatchRequest(id, method, params);
}

bool MessageDispatcher::ValidateModernRequest(const Json& id, std::string_view method,
                                              const Json& params) {
  const auto reject_request = [&](int code, std::string_view message, const Json& data = nullptr) {
    AddErrorReply(id, 400, code, message, data);
    return false;
  };
  const Json& meta = GetMember(params, "_meta");
  const std::string version = GetString(meta, kVersionKey);
  if (version.empty() || !GetMember(meta, kCapabilitiesKey).is_object()) {
    return reject_request(rpc::kInvalidParams, Format("`params._meta` must contain {} and {}.",
                                                      kVersionKey, kCapabilitiesKey));
  }
  if (headers_) {
    const bool has_name_header = method == "tools/call" || method == "resources/read";
    const char* mismatched_header = nullptr;
    if (has_name_header &&
        headers_->name != GetString(params, method == "tools/call" ? "name" : "uri")) {
      mismatched_header = "Mcp-Name";
    }
    if (headers_->method != method) mismatched_header = "Mcp-Method";
    if (headers_->version != version) mismatched_header = "MCP-Protocol-Version";
    if (mismatched_header != nullptr) {
      return reject_request(kHeaderMismatch,
                            Format("The {} header must match the body.", mismatched_header));
    }
  }
  if (version != kModernVersion) {
    return reject_request(kUnsupportedVersion, "Unsupported protocol version.",
                          {{"supported", Json::array({kModernVersion})}, {"requested", version}});
  }
  return true;
}

void MessageDispatcher::DispatchRequest(const Json& id, std::string_view method, Json& params) {
  constexpr bool kCacheable = true;
  if (method == "tools/call") return BeginCall(id, params);
  if (method == "tools/list")
    return AddResultReply(id, {{"tools", MakeRawJson(GetToolListJson())}}, kCacheable);
  if (method == "resources/list")
    return AddResultReply(id, {{"resources", Json::array()}}, kCacheable);
  if (method == "resources/templates/list") {
    return AddResultReply(id, {{"resourceTemplates", Json::array()}}, kCacheable);
  }
  if (method == "resources/read") {
    return AddErrorReply(
        id, 200, is_modern_ ? rpc::kInvalidParams : kLegacyResourceNotFound,
        "No resource matches `uri`. Use the read_file tool to read workspace files.",
        {{"uri", GetString(params, "uri")}});
  }
  if (is_modern_ && method == "server/discover") {
    return AddResultReply(id,
                          {{"supportedVersions", Json::array({kModernVersion})},
                           {"capabilities", MakeCapabilities()},
                           {"instructions", kInstructions}},
                          kCacheable);
  }
  if (!is_modern_ && method == "initialize") {
    const std::string requested_version = GetString(params, "protocolVersion");
    is_handshake_ = true;
    return AddResultReply(
        id, {{"protocolVersion",
              IsLegacyVersion(requested_version) ? requested_version : kLegacyVersions[0]},
             {"capabilities", MakeCapabilities()},
             {"serverInfo", MakeServerInfo()},
             {"instructions", kInstructions}});
  }
  if (!is_modern_ && method == "ping") return AddResultReply(id, Json::object());
  // A legacy client would interpret status 404 as an expired session.
  AddErrorReply(id, is_modern_ ? 404 : 200, rpc::kMethodNotFound,
                Format("Unknown method `{}`.", TruncateUtf8(method, 100)));
}

void MessageDispatcher::BeginCall(const Json& id, Json& params) {
  const std::string name = GetString(params, "name");
  Json arguments = std::move(params["arguments"]);
  if (arguments.is_null()) arguments = Json::object();
  const Tool* tool = FindTool(name);
  if (tool == nullptr || !arguments.is_object()) {
    const std::string message = tool == nullptr
                                    ? Format("Unknown tool `{}`.", TruncateUtf8(name, 100))
                                    : "`arguments` must be an object.";
    refusals_.push_back({name, std::move(arguments), MakeError(code::kUsage, message).error()});
    return AddErrorReply(id, 200, rpc::kInvalidParams, message);
  }
  auto call_handle = call_tracker_->BeginCall(MakeCancellationKey(id));
  auto request =
      call_handle ? ConvertToOperationCall(*tool, arguments) : std::unexpected(call_handle.error());
  if (!request) {
    refusals_.push_back({name, std::move(arguments), request.error()});
    return AddToolResultReply(id, BuildEnvelope(name, std::unexpected(request.error())));
  }
  const Json& token = GetMember(GetMember(params, "_meta"), "progressToken");
  calls_.push_back({.id = id,
                    .tool = tool,
                    .request = *std::move(request),
                    .progress_token = rpc::IsValidId(token) ? token : Json(),
                    .call_handle = *std::move(call_handle)});
}

// Clients that share a token can use the same request id, so the key includes the session id.
std::string MessageDispatcher::MakeCancellationKey(const Json& id) const {
  return headers_ ? headers_->session + "\n" + SerializeJson(id) : SerializeJson(id);
}

bool MessageDispatcher::HasLongRunningCall() const {
  return std::ranges::any_of(calls_,
                             [](const ToolCall& call) { return call.tool->spec.is_long_running; });
}

bool MessageDispatcher::IsProgressRequested() const {
  return std::ranges::any_of(calls_,
                             [](const ToolCall& call) { return !call.progress_token.is_null(); });
}

std::string MessageDispatcher::RunCalls(const Dispatcher& operations,
                                        const Result<Principal>& caller,
                                        const std::stop_token& stop,
                                        const NotificationSink& notify) {
  for (ToolCall& call : std::exchange(calls_, {})) {
    const std::stop_callback forward_stop(stop, [&] { call.call_handle->request_stop(); });
    Context context{.stop_token = call.call_handle->get_token()};
    // The protocol requires `progress` to increase with each notification.
    const auto send_progress = [&, last_done = uint64_t{0}](const Progress& progress) mutable {
      if (progress.completed_count <= last_done) return;
      last_done = progress.completed_count;
      notify(FormatProgressNotification(call.progress_token, progress));
    };
    ProgressRelay relay(send_progress, kProgressInterval);
    if (notify && !call.progress_token.is_null()) {
      context.on_progress = [&](const Progress& progress) { relay.ReportProgress(progress); };
    }
    const Json envelope =
        caller ? operations.ExecuteOperation(*caller, call.request.operation,
                                             call.request.arguments, context)
               : BuildEnvelope(call.tool->spec.name, std::unexpected(caller.error()));
    const bool is_cancelled_by_client =
        context.stop_token.stop_requested() && !stop.stop_requested();
    if (!is_cancelled_by_client) AddToolResultReply(call.id, envelope);
  }
  return ExtractReply();
}

std::string MessageDispatcher::ExtractReply() {
  if (replies_.empty()) return {};
  return is_batch_ ? "[" + JoinStrings(replies_, ",") + "]" : std::move(replies_.front());
}

void MessageDispatcher::AddResultReply(const Json& id, Json result, bool is_cacheable) {
  if (is_modern_) {
    result["resultType"] = "complete";
    result["_meta"]["io.modelcontextprotocol/serverInfo"] = MakeServerInfo();
    if (is_cacheable) {
      result["ttlMs"] = 300'000;
      result["cacheScope"] = "private";
    }
  }
  replies_.push_back(
      Format("{}{},\"result\":{}}}", rpc::kReplyPrefix, SerializeJson(id), SerializeJson(result)));
}

// Some hosts give the model only `content`, and some only `structuredContent`, so each holds the
// complete envelope.
void MessageDispatcher::AddToolResultReply(const Json& id, const Json& envelope) {
  std::string text = SerializeJson(envelope);
  Json result = MakeObjectWithCapacity(5);
  if (text.size() <= kMaxStructuredContentBytes) result["structuredContent"] = MakeRawJson(text);
  Json& block = result["content"][0];
  block["type"] = "text";
  block["text"] = std::move(text);
  result["isError"] = !GetBool(envelope, "success");
  AddResultReply(id, std::move(result));
}

void MessageDispatcher::AddErrorReply(const Json& id, int http_status, int code,
                                      std::string_view message, const Json& data) {
  if (!is_batch_) http_status_ = http_status;
  replies_.push_back(rpc::FormatErrorReply(id, code, message, data));
}

}  // namespace penstock::mcp

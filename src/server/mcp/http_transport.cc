#include "server/mcp/http_transport.h"

#include <optional>

#include "base/mutex.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timer.h"
#include "catalog/tokens.h"
#include "crypto/digest.h"
#include "ipc/json_rpc.h"
#include "server/mcp/message_dispatcher.h"

namespace penstock::mcp {
namespace {

constexpr auto kKeepAliveInterval = std::chrono::seconds(15);

WebResponse MakeResponse(int status, std::string body) {
  if (body.empty()) return {.status = 202};
  return {.status = status, .content_type = "application/json", .body = std::move(body)};
}

WebResponse MakeErrorResponse(int status, std::string_view message, std::string header = "",
                              std::string value = "") {
  WebResponse response =
      MakeResponse(status, rpc::FormatErrorReply(nullptr, rpc::kInvalidRequest, message));
  if (!header.empty()) response.headers.emplace_back(std::move(header), std::move(value));
  return response;
}

std::string DecodeHeader(const WebRequest& request, std::string_view name) {
  constexpr std::string_view kPrefix = "=?base64?";
  constexpr std::string_view kSuffix = "?=";
  const std::string_view value = TrimWhitespace(request.GetHeader(name));
  if (value.starts_with(kPrefix) && value.substr(kPrefix.size()).ends_with(kSuffix)) {
    const size_t size = value.size() - kPrefix.size() - kSuffix.size();
    return DecodeBase64(value.substr(kPrefix.size(), size)).value_or("");
  }
  return std::string(value);
}

class HttpTransport {
 public:
  HttpTransport(const Dispatcher& operations, Catalog& catalog, std::stop_token stop)
      : operations_(operations), catalog_(catalog), stop_(std::move(stop)) {}

  WebResponse ServeRequest(const WebRequest& request) {
    const auto token = AuthenticateRequest(request);
    if (!token) return MakeErrorResponse(500, token.error().message);
    if (!*token) {
      return MakeErrorResponse(
          401,
          "The bearer token is missing, invalid, expired or revoked. Send `Authorization: Bearer` "
          "with a token from `penstock tokens create`.",
          "WWW-Authenticate", R"(Bearer realm="penstock")");
    }
    if (request.method != "POST")
      return MakeErrorResponse(405, "The HTTP method must be POST.", "Allow", "POST");
    if (!ToLower(request.GetHeader("content-type")).starts_with("application/json")) {
      return MakeErrorResponse(415, "Content-Type must be application/json.");
    }
    const auto body = request.ReadBody(rpc::kMaxRequestBytes);
    if (!body) {
      return MakeErrorResponse(body.error().code == code::kLimitExceeded ? 413 : 400,
                               body.error().message);
    }

    const auto dispatcher = std::make_shared<MessageDispatcher>(
        GetCallTracker(**token), *body,
        McpHeaders{.version = DecodeHeader(request, "mcp-protocol-version"),
                   .method = DecodeHeader(request, "mcp-method"),
                   .name = DecodeHeader(request, "mcp-name"),
                   .session = DecodeHeader(request, "mcp-session-id")});
    Result<Principal> caller = IdentifyTokenHolder(**token);
    if (caller) AuditRefusals(operations_, *caller, *dispatcher);
    if (dispatcher->HasCalls()) return RunCalls(request, dispatcher, std::move(caller));
    WebResponse response = MakeResponse(dispatcher->http_status(), dispatcher->ExtractReply());
    // The session id only scopes cancellations. It is not stored, so it stays valid after a
    // restart.
    if (dispatcher->is_handshake())
      response.headers.emplace_back("Mcp-Session-Id", GenerateRandomHex(16));
    return response;
  }

 private:
  Result<std::optional<Token>> AuthenticateRequest(const WebRequest& request) {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view header = request.GetHeader("authorization");
    if (!EqualsIgnoringCase(header.substr(0, kScheme.size()), kScheme)) return std::nullopt;
    return AuthenticateToken(
        catalog_, EncodeHex(ComputeSha256(TrimWhitespace(header.substr(kScheme.size())))));
  }

  Result<Principal> IdentifyTokenHolder(const Token& token) {
    Principal caller =
        TRY(IdentifyAgent(catalog_, token.workspace_id, "mcp", /*uses_sandbox_paths=*/true));
    caller.token_id = token.id;
    if (token.created_by != caller.user.name)
      caller.delegator = TRY(FindUser(catalog_, token.created_by));
    return caller;
  }

  CallTracker& GetCallTracker(const Token& token) {
    const MutexLock lock(mutex_);
    return call_trackers_[token.id];
  }

  WebResponse RunCalls(const WebRequest& request,
                       const std::shared_ptr<MessageDispatcher>& dispatcher,
                       Result<Principal> caller) {
    // A modern client cancels by disconnecting. A legacy client must send
    // `notifications/cancelled`.
    const std::stop_token stop = dispatcher->is_modern() ? request.stop : stop_;
    const bool uses_event_stream =
        (dispatcher->IsProgressRequested() || dispatcher->HasLongRunningCall()) &&
        request.GetHeader("accept").contains("text/event-stream");
    if (!uses_event_stream)
      return MakeResponse(200, dispatcher->RunCalls(operations_, caller, stop, nullptr));

    auto write_events = [this, dispatcher, stop,
                         caller = std::move(caller)](const WebResponse::Writer& write) {
      Mutex write_mutex;
      const auto send_bytes = [&](std::string_view bytes) {
        const MutexLock lock(write_mutex);
        write(bytes);
      };
      const auto send_event = [&](const std::string& message) {
        if (!message.empty()) send_bytes("event: message\ndata: " + message + "\n\n");
      };
      std::optional<Timer> keep_alive_timer;
      if (dispatcher->HasLongRunningCall()) {
        keep_alive_timer.emplace("An MCP keep-alive", kKeepAliveInterval,
                                 [&](const std::stop_token&) { send_bytes(": working\n\n"); });
      }
      send_event(dispatcher->RunCalls(operations_, caller, stop, send_event));
      return true;
    };
    return {.content_type = "text/event-stream",
            .headers = {{"X-Accel-Buffering", "no"}},
            .stream = std::move(write_events)};
  }

  const Dispatcher& operations_;
  Catalog& catalog_;
  std::stop_token stop_;
  Mutex mutex_;
  std::map<std::string, CallTracker> call_trackers_ GUARDED_BY(mutex_);  // Keyed by token id.
};

}  // namespace

WebHandler MakeHttpHandler(const Dispatcher& operations, Catalog& catalog, std::stop_token stop) {
  return [transport = std::make_shared<HttpTransport>(operations, catalog, std::move(stop))](
             const WebRequest& request) { return transport->ServeRequest(request); };
}

}  // namespace penstock::mcp

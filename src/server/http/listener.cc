#include "server/http/listener.h"

#include <sys/socket.h>

#include <algorithm>
#include <list>
#include <thread>

#include "base/context.h"
#include "base/exception_boundary.h"
#include "base/format.h"
#include "base/mutex.h"
#include "base/service_thread.h"
#include "base/text.h"
#include "base/timer.h"
#include "ipc/accept_backoff.h"

namespace penstock {
namespace {

// cpp-httplib retries EMFILE after a microsecond, and stops listening permanently on any error
// other than EMFILE, EINTR and EAGAIN. It has no hook for `accept4`, so a macro substitutes this.
int AcceptWithBackoff(int socket, sockaddr* address, socklen_t* size, int flags) {
  const int client = accept4(socket, address, size, flags);
  // EBADF and EINVAL mean that the listening socket was closed.
  if (client >= 0 || errno == EBADF || errno == EINVAL) return client;
  if (errno != ECONNABORTED && errno != EINTR) std::this_thread::sleep_for(kAcceptBackoff);
  errno = EAGAIN;
  return -1;
}

}  // namespace
}  // namespace penstock

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 512
#define accept4 penstock::AcceptWithBackoff  // NOLINT(readability-identifier-naming)
#include <httplib.h>
#undef accept4

namespace penstock {
namespace {

using namespace std::chrono_literals;

constexpr auto kDisconnectPollInterval = 100ms;
// A request whose path has more segments is handled as if it had no body. No endpoint is this deep.
constexpr int kMaxRouteSegments = 16;

// The library's thread pool could queue a new connection behind calls that run for minutes.
class ThreadPerConnectionQueue : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve_connection) override {
    connections_.remove_if(
        [](const Connection& connection) { return connection.is_finished.load(); });
    if (connections_.size() >= kMaxWebConnections) return false;
    try {
      std::list<Connection> new_connections(1);
      Connection& connection = new_connections.front();
      connection.thread =
          std::jthread([&connection, serve_connection = std::move(serve_connection)] {
            RunCatchingExceptions("An HTTP connection", serve_connection);
            connection.is_finished = true;
          });
      connections_.splice(connections_.end(), new_connections);
    } catch (const std::exception&) {  // Thread creation or allocation failed.
      return false;
    }
    return true;
  }

  void shutdown() override { connections_.clear(); }

 private:
  struct Connection {
    std::atomic<bool> is_finished = false;
    std::jthread thread;
  };
  std::list<Connection> connections_;
};

// Cancels each request whose client has disconnected.
class DisconnectMonitor {
 public:
  struct Request {
    std::function<bool()> is_disconnected;
    std::stop_source stop;
  };

  // Monitors the request until the returned pointer is released.
  std::shared_ptr<Request> WatchRequest(std::function<bool()> is_disconnected) {
    const MutexLock lock(mutex_);
    const auto entry =
        requests_.insert(requests_.end(), {.is_disconnected = std::move(is_disconnected)});
    if (is_closing_) entry->stop.request_stop();
    poll_timer_.Schedule(kDisconnectPollInterval);
    return {&*entry, [this, entry](Request*) {
              const MutexLock lock(mutex_);
              requests_.erase(entry);
            }};
  }

  void CancelAllRequests() {
    MutexLock lock(mutex_);
    is_closing_ = true;
    lock.Unlock();
    CancelDisconnectedRequests();
  }

 private:
  void PollRequests() {
    if (const MutexLock lock(mutex_); requests_.empty()) return;
    poll_timer_.Schedule(kDisconnectPollInterval);
    CancelDisconnectedRequests();
  }

  // Releases `mutex_` before cancelling, because stop callbacks may be slow.
  void CancelDisconnectedRequests() EXCLUDES(mutex_) {
    std::vector<std::stop_source> stop_sources;
    MutexLock lock(mutex_);
    for (const Request& request : requests_) {
      if (is_closing_ || request.is_disconnected()) stop_sources.push_back(request.stop);
    }
    lock.Unlock();
    for (std::stop_source& source : stop_sources) source.request_stop();
  }

  Mutex mutex_;
  std::list<Request> requests_ GUARDED_BY(mutex_);
  bool is_closing_ GUARDED_BY(mutex_) = false;
  Timer poll_timer_{"Watching HTTP clients", [this](const std::stop_token&) { PollRequests(); }};
};

std::function<bool()> MakeDisconnectCheck(const httplib::Request& request) {
  if (request.ssl == nullptr) return request.is_connection_closed;
  // The library's check would mistake the TLS close_notify alert for request data.
  return [socket = SSL_get_fd(static_cast<const SSL*>(request.ssl))] {
    pollfd poll_entry{.fd = socket, .events = POLLRDHUP};
    return poll(&poll_entry, 1, 0) > 0;
  };
}

// Returns true if `request` may have a body and matches a route of `HttpListener::Start`.
bool NeedsRouting(const httplib::Request& request) {
  return (request.method == "POST" || request.method == "PUT") && request.path.starts_with('/') &&
         std::ranges::count(request.path, '/') <= kMaxRouteSegments;
}

// The library discards an unread body after each response, except that of a WebSocket handshake.
bool IsUpgradeWithBody(const httplib::Request& request) {
  return request.method == "GET" && request.has_header("Upgrade") &&
         (request.has_header("Transfer-Encoding") ||
          request.get_header_value("Content-Length", "0") != "0");
}

// Makes the library close the connection after it has sent `response`. It sends "Connection: close"
// with an error status, but stops reading requests only if a content provider fails.
void CloseConnectionAfter(WebResponse& response) {
  if (!response.stream) response.stream_bytes = response.body.size();
  response.stream = [stream = std::move(response.stream),
                     body = std::move(response.body)](const WebResponse::Writer& write) {
    stream ? stream(write) : write(body);
    return false;
  };
}

// The request's `receive` sets `is_body_truncated` if it stops before the end of the body.
WebRequest ConvertRequest(const httplib::Request& source, const httplib::ContentReader* reader,
                          bool& is_body_truncated) {
  WebRequest request{.method = source.method,
                     .path = source.path,
                     .peer_address = source.remote_addr,
                     .peer_port = source.remote_port};
  if (const size_t query_separator = source.target.find('?');
      query_separator != std::string::npos) {
    request.query = source.target.substr(query_separator + 1);
  }
  for (const auto& [name, value] : source.headers) {
    const auto [entry, is_new] = request.headers.emplace(ToLower(name), value);
    if (!is_new) entry->second += (entry->first == "cookie" ? "; " : ", ") + value;
  }
  request.receive = [&source, reader,
                     &is_body_truncated](const WebRequest::Receiver& receiver) -> Result<> {
    if (reader == nullptr) return {};
    if (source.is_multipart_form_data()) {
      return MakeError(code::kInvalidInput, "Content-Type multipart/form-data is not supported.");
    }
    Result<> result;
    is_body_truncated = true;
    const bool is_complete = (*reader)([&](const char* data, size_t size) {
      result = receiver({data, size});
      return result.has_value();
    });
    is_body_truncated = !is_complete;
    if (!is_complete && result)
      return MakeError(code::kInvalidInput, "The request body is incomplete.");
    return result;
  };
  return request;
}

void WriteResponse(WebResponse source,
                   const std::shared_ptr<DisconnectMonitor::Request>& watched_request,
                   httplib::Response& response) {
  response.status = source.status;
  for (const auto& [name, value] : source.headers) response.set_header(name, value);
  if (!source.stream) {
    if (!source.body.empty()) response.set_content(std::move(source.body), source.content_type);
    return;
  }
  const auto write_all = [stream = std::move(source.stream),
                          watched_request](httplib::DataSink& sink) {
    const auto write_bytes = [&](std::string_view bytes) {
      // An empty write would terminate a chunked response.
      if (bytes.empty() || sink.write(bytes.data(), bytes.size())) return true;
      watched_request->stop.request_stop();
      return false;
    };
    // The library does not catch a content provider's exceptions, and would leave the socket open.
    bool is_complete = false;
    RunCatchingExceptions("An HTTP reply", [&] { is_complete = stream(write_bytes); });
    return is_complete;
  };
  if (source.stream_bytes > 0) {
    response.set_content_provider(source.stream_bytes, source.content_type,
                                  [write_all](size_t offset, size_t, httplib::DataSink& sink) {
                                    return offset == 0 && write_all(sink);
                                  });
    return;
  }
  response.set_chunked_content_provider(source.content_type,
                                        [write_all](size_t, httplib::DataSink& sink) {
                                          if (!write_all(sink)) return false;
                                          sink.done();
                                          return true;
                                        });
}

}  // namespace

struct HttpListener::State {
  std::unique_ptr<httplib::Server> server;
  int port = 0;
  WebHandler handler;
  DisconnectMonitor disconnect_monitor;
  std::jthread accept_thread;

  void ServeRequest(const httplib::Request& source, const httplib::ContentReader* reader,
                    httplib::Response& response) {
    // Range requests are not supported. The library has no option to ignore the Range header, and
    // would truncate a streamed response with status 200, or replace a response with status 416.
    const_cast<httplib::Request&>(source).ranges.clear();
    const auto watched_request = disconnect_monitor.WatchRequest(MakeDisconnectCheck(source));
    bool is_body_truncated = IsUpgradeWithBody(source);
    WebResponse web_response;
    if (is_body_truncated) {
      web_response = {.status = 400,
                      .content_type = "text/plain",
                      .body = "A GET request with an Upgrade header cannot have a body.\n"};
    } else {
      WebRequest request = ConvertRequest(source, reader, is_body_truncated);
      request.stop = watched_request->stop.get_token();
      web_response = handler(request);
    }
    // The library would otherwise parse the rest of the body as the next request.
    if (is_body_truncated) CloseConnectionAfter(web_response);
    WriteResponse(std::move(web_response), watched_request, response);
  }
};

HttpListener::HttpListener(std::unique_ptr<State> state) : state_(std::move(state)) {}

Result<std::unique_ptr<HttpListener>> HttpListener::Bind(const std::string& host, int port,
                                                         const fs::path& certificate_path,
                                                         const fs::path& key_path) {
  auto state = std::make_unique<State>();
  state->server = certificate_path.empty() ? std::make_unique<httplib::Server>()
                                           : std::make_unique<httplib::SSLServer>(
                                                 certificate_path.c_str(), key_path.c_str());
  httplib::Server& server = *state->server;
  if (!server.is_valid()) {
    return MakeError(
        code::kInvalidInput,
        Format("Cannot use the certificate {} with the key {}.", certificate_path.string(),
               key_path.string()),
        {"Provide a matching certificate and key as readable PEM files, with no passphrase."});
  }
  server.new_task_queue = [] { return new ThreadPerConnectionQueue(); };
  // The library's default, SO_REUSEPORT, would let two brokers share a port.
  server.set_socket_options([](int socket) {
    const int enabled = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &enabled, sizeof enabled);
  });
  server.set_tcp_nodelay(true)
      .set_keep_alive_max_count(10'000)
      .set_keep_alive_timeout(15s)
      .set_read_timeout(30s)
      .set_write_timeout(30s)
      .set_payload_max_length(kMaxRequestBytes);

  errno = EADDRNOTAVAIL;
  state->port = port == 0 ? server.bind_to_any_port(host) : port;
  if (state->port < 0 || (port != 0 && !server.bind_to_port(host, port))) {
    return MakeErrnoError(Format("Cannot listen on {} port {}", host, port));
  }
  return std::unique_ptr<HttpListener>(new HttpListener(std::move(state)));
}

int HttpListener::port() const { return state_->port; }

void HttpListener::Start(WebHandler handler) {
  using httplib::Request, httplib::Response, httplib::Server;
  State* state = state_.get();
  state->handler = std::move(handler);
  Server& server = *state->server;
  // Only a routed handler can read a body. All other requests are handled before routing.
  server.set_pre_routing_handler([state](const Request& request, Response& response) {
    if (NeedsRouting(request)) return Server::HandlerResponse::Unhandled;
    state->ServeRequest(request, nullptr, response);
    return Server::HandlerResponse::Handled;
  });
  const Server::HandlerWithContentReader handle_with_body =
      [state](const Request& request, Response& response, const httplib::ContentReader& reader) {
        state->ServeRequest(request, &reader, response);
      };
  // Registers "/:0", "/:0/:1" and so on. A catch-all pattern would use std::regex, which recurses
  // for each byte of the path and can overflow the stack.
  std::string pattern;
  for (int index = 0; index < kMaxRouteSegments; ++index) {
    pattern += Format("/:{}", index);
    server.Post(pattern, handle_with_body).Put(pattern, handle_with_body);
  }
  state->accept_thread = StartServiceThread(
      "Accepting HTTP clients",
      [&server](const std::stop_token& /*stop*/) { server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpListener::~HttpListener() {
  state_->server->stop();
  state_->disconnect_monitor.CancelAllRequests();
}

}  // namespace penstock

#include "server/http/server.h"

#include <algorithm>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/process.h"
#include "base/text.h"
#include "ipc/envelope.h"
#include "server/http/listener.h"

namespace penstock {
namespace {

// Compares paths instead of testing PENSTOCK_HOME, which cron, MCP hosts and the clients always set
// for a broker.
bool IsDefaultDataDirectory(const fs::path& data_directory) {
  const std::string data_home =
      GetEnvironmentVariable("XDG_DATA_HOME")
          .value_or(GetEnvironmentVariable("HOME").value_or("") + "/.local/share");
  std::error_code ignored_error;
  return fs::equivalent(data_directory, fs::path(data_home) / "penstock", ignored_error);
}

// Only the default data directory uses port 7433. Others use a port below the kernel's ephemeral
// range.
int GetPreferredPort(const fs::path& port_file) {
  if (IsDefaultDataDirectory(port_file.parent_path())) return 7433;
  return static_cast<int>(20'000 + hash_value(port_file) % 12'000);
}

WebResponse MakeErrorResponse(int status, std::string_view code, std::string message) {
  return MakeJsonResponse(status, BuildEnvelope("http", MakeError(code, std::move(message))));
}

// Adds each header that the handler has not set. By default a response cannot run scripts, be
// embedded or be cached.
void AddSecurityHeaders(WebResponse& response) {
  static constexpr std::pair<std::string_view, std::string_view> kHeaders[] = {
      {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox"},
      {"Cache-Control", "no-store"},
      {"Cross-Origin-Opener-Policy", "same-origin"},
      {"Cross-Origin-Resource-Policy", "same-origin"},
      {"Referrer-Policy", "same-origin"},
      {"X-Content-Type-Options", "nosniff"},
  };
  for (const auto& [name, value] : kHeaders) {
    if (!std::ranges::contains(response.headers | std::views::keys, name)) {
      response.headers.emplace_back(name, value);
    }
  }
}

}  // namespace

WebServer::WebServer(ServerConfig config, fs::path port_file)
    : config_(std::move(config)), port_file_(std::move(port_file)) {}

WebServer::~WebServer() { Stop(); }

void WebServer::Stop() {
  // The listener is destroyed after `mutex_` is released, because a request may be waiting for it.
  std::unique_ptr<HttpListener> stopped_listener;
  const MutexLock lock(mutex_);
  is_stopped_ = true;
  stopped_listener = std::move(listener_);
}

void WebServer::MountHandler(std::string path, WebHandler handler) {
  if (!path.ends_with('/')) path += '/';
  mounts_.emplace_back(std::move(path), std::move(handler));
  std::ranges::sort(mounts_, std::greater(), [](const auto& mount) { return mount.first.size(); });
}

Result<std::unique_ptr<HttpListener>> WebServer::BindListener() const {
  const auto bind_port = [&](int port) {
    return HttpListener::Bind(config_.host, port, config_.certificate_path, config_.key_path);
  };
  if (config_.port >= 0) return bind_port(config_.port);

  const auto saved_port =
      ParseNumber<uint16_t>(TrimWhitespace(ReadFile(port_file_, 16).value_or("")));
  auto listener = bind_port(saved_port.value_or(GetPreferredPort(port_file_)));
  if (!listener) listener = TRY(bind_port(0));
  const int port = (*listener)->port();
  if (!saved_port) {
    TRY(WritePrivateFile(port_file_, Format("{}\n", port)));
  } else if (port != *saved_port) {
    LogMessage(
        Format("Port {} is in use, so this broker process listens on port {}.", *saved_port, port));
  }
  return listener;
}

Result<std::string> WebServer::EnsureListening() {
  const MutexLock lock(mutex_);
  if (is_stopped_) return MakeError(code::kCancelled, "The broker is stopping.");
  if (!listener_) {
    listener_ = TRY(BindListener());
    config_.port = listener_->port();
    listener_->Start([this](const WebRequest& request) {
      WebResponse response = RouteRequest(request);
      AddSecurityHeaders(response);
      return response;
    });
  }
  return config_.GetOrigin();
}

WebResponse WebServer::RouteRequest(const WebRequest& request) const {
  const std::string_view host = request.GetHeader("host");
  if (!config_.IsAllowedHost(host)) {
    return MakeErrorResponse(403, code::kForbidden,
                             "The `Host` header does not match a host name of this server.");
  }
  if (request.headers.contains("origin") &&
      !config_.IsAllowedOrigin(request.GetHeader("origin"), host)) {
    return MakeErrorResponse(
        403, code::kForbidden,
        "The `Origin` header does not match this server; cross-origin requests are rejected.");
  }
  const std::string path = request.path + "/";
  for (const auto& [prefix, handler] : mounts_) {
    if (path.starts_with(prefix)) return handler(request);
  }
  return MakeErrorResponse(404, code::kNotFound, "No route matches the request path.");
}

}  // namespace penstock

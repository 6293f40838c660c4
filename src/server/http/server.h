#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "server/http/message.h"
#include "server/http/server_config.h"

namespace penstock {

class HttpListener;

// The broker's web server. It rejects foreign Host and Origin headers before any handler runs.
class WebServer {
 public:
  // `port_file` stores the port, so that links and MCP configurations stay valid after a restart.
  WebServer(ServerConfig config, fs::path port_file);
  ~WebServer();

  // Routes `path` and its subpaths to `handler`; the longest prefix wins. Call it before
  // `EnsureListening`.
  void MountHandler(std::string path, WebHandler handler);

  // Starts listening if necessary, and returns the origin, such as "http://127.0.0.1:7433".
  // Thread-safe.
  Result<std::string> EnsureListening();

  // Cancels the requests in progress and waits for them. The server cannot be restarted.
  void Stop();

  // Its `port` is final once `EnsureListening` has succeeded.
  const ServerConfig& config() const { return config_; }

 private:
  Result<std::unique_ptr<HttpListener>> BindListener() const;
  WebResponse RouteRequest(const WebRequest& request) const;

  ServerConfig config_;
  fs::path port_file_;
  std::vector<std::pair<std::string, WebHandler>> mounts_;
  Mutex mutex_;
  bool is_stopped_ GUARDED_BY(mutex_) = false;
  std::unique_ptr<HttpListener> listener_ GUARDED_BY(mutex_);
};

}  // namespace penstock

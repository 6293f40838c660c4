#pragma once

#include <memory>
#include <string>

#include "base/files.h"
#include "server/http/message.h"

namespace penstock {

inline constexpr size_t kMaxWebConnections = 512;
inline constexpr uint64_t kMaxRequestBytes = uint64_t{4} << 30;

// Serves HTTP or HTTPS on one port, with one thread per connection. It applies no access policy.
class HttpListener {
 public:
  // A `port` of 0 selects any free port. If `certificate_path` is set, only TLS is accepted.
  static Result<std::unique_ptr<HttpListener>> Bind(const std::string& host, int port,
                                                    const fs::path& certificate_path,
                                                    const fs::path& key_path);
  // Cancels the requests in progress, and waits for their threads.
  ~HttpListener();

  int port() const;
  void Start(WebHandler handler);

 private:
  struct State;
  explicit HttpListener(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace penstock

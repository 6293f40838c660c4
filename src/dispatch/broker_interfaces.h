#pragma once

#include <functional>
#include <memory>

#include "access/principal.h"
#include "base/context.h"

// What handlers and services need from the servers and the broker, which are higher layers. The
// broker sets every member before it accepts a call.
namespace penstock {

struct BrokerProcess {
  std::string local_user;  // The name of the OS user, who is always an admin.
  Clock::time_point start_time = Clock::now();
  std::function<void()> request_stop;
};

struct WebOrigin {
  // Returns a URL such as "http://127.0.0.1:7433". Starts the web server if it is not listening.
  std::function<Result<std::string>()> get_url;
};

struct WorkspaceSockets {
  std::function<Result<>(const Workspace&)> open_socket;
  std::function<void(const Workspace&)> close_socket;
  // Returns the directory to mount in a sandbox of the principal. The socket in that directory
  // listens while the result is held.
  std::function<Result<std::shared_ptr<const fs::path>>(const Principal&)> open_sandbox_socket;
};

}  // namespace penstock

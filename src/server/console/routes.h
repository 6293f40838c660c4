#pragma once

#include "access/access_control.h"
#include "dispatch/dispatcher.h"
#include "server/http/server.h"
#include "services/auth/authenticator.h"

namespace penstock {

// The objects that the console's API uses. All must outlive the server.
struct ConsoleBackend {
  const Dispatcher& dispatcher;
  const Authenticator& authenticator;
  Catalog& catalog;
  AccessControl& access_control;
};

// Mounts the console's assets and its API, which only maps requests to operations.
void MountConsole(WebServer& server, const ConsoleBackend& backend);

}  // namespace penstock

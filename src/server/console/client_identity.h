#pragma once

#include "server/http/message.h"
#include "server/http/server_config.h"
#include "services/auth/authenticator.h"

namespace penstock {

// These return what is known about a request's client before authentication.
ClientIdentity IdentifyClient(const WebRequest& request, const ServerConfig& config);
std::string GetClientAddress(const WebRequest& request, const ServerConfig& config);

}  // namespace penstock

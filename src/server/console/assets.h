#pragma once

#include "server/http/message.h"

namespace penstock {

// Serves an embedded file, or index.html for any other path. No asset contains user data.
WebResponse ServeAsset(const WebRequest& request);

}  // namespace penstock

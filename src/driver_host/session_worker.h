#pragma once

#include "connector_api/database.h"
#include "driver_host/worker.h"

namespace penstock::driver_host {

using SessionOpener = Result<std::unique_ptr<DatabaseSession>> (*)(const StringMap& settings);

// The main function of a worker that `OpenHostedSession` starts. It calls `open` again whenever the
// session is not reusable. The session's contexts have no deadline or stop token, because the
// broker cancels a call by killing the worker.
[[noreturn]] void RunSessionWorker(std::span<char*> arguments,
                                   std::span<const ValueFormatter> printers, SessionOpener open);

}  // namespace penstock::driver_host

#pragma once

#include "connector_api/database.h"
#include "driver_host/worker_process.h"

namespace penstock::driver_host {

// Starts a worker whose program calls `RunSessionWorker`, opens a session in it with `settings`,
// and returns a `DatabaseSession` that forwards each call to it. The worker lives as long as the
// session, so pooling the session keeps the worker running. `is_current` must return false once the
// files that `spec` provides no longer belong to the connection.
Result<std::unique_ptr<DatabaseSession>> OpenHostedSession(WorkerSpec spec,
                                                           const StringMap& settings,
                                                           std::function<bool()> is_current,
                                                           const Context& context);

}  // namespace penstock::driver_host

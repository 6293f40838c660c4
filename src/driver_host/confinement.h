#pragma once

#include "driver_host/protocol.h"

namespace penstock::driver_host {

// Irreversibly restricts the calling process, which must be single-threaded. It needs no privilege
// and no user namespace. Afterwards the process can use only the descriptors that it has or
// receives: it cannot open a file or a socket, start a process or a thread, or send a signal. It is
// killed when the write end of `kLivenessPipeDescriptor` is closed.
Result<> ConfineProcess(const WorkerLimits& limits);

}  // namespace penstock::driver_host

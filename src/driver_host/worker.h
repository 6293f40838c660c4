#pragma once

#include <functional>

#include "driver_host/protocol.h"

// The worker's side of driver_host/protocol.h.
namespace penstock::driver_host {

// Writes any rows to `sink` and returns the reply's `result`. A failed allocation terminates the
// worker.
using RequestHandler = std::function<Result<Json>(const Json& request, BatchSink& sink)>;

// A worker's main function: confines the process, and serves requests until the broker closes its
// socket. `printers` must equal the broker's WorkerSpec::printers.
[[noreturn]] void RunWorker(std::span<char*> arguments, std::span<const ValueFormatter> printers,
                            const RequestHandler& handler);

// Exits with `kMemoryLimitStatus`, which the broker reports as `limit_exceeded`.
[[noreturn]] void ExitAtMemoryLimit();

// The functions below may be called only during a request.

// Requests `name` from the broker's `FileProvider`. On failure, returns a closed Fd and sets errno.
Fd RequestFile(std::string_view name);

// Returns an empty, unlinked file that is open for reading and writing. Fails like `RequestFile`.
Fd RequestTemporaryFile();

// Adds `bytes`, which may be negative, to the total size of the temporary files, and exits if the
// total exceeds the limit. RLIMIT_FSIZE enforces the limit only per file.
void AddTemporaryBytes(int64_t bytes);

}  // namespace penstock::driver_host

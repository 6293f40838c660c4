#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/process.h"
#include "driver_host/protocol.h"

namespace penstock::driver_host {

// Opens the file that a worker requests by `name`, which is untrusted. On failure, returns a closed
// Fd and sets errno.
using FileProvider = std::function<Fd(std::string_view name)>;

struct WorkerSpec {
  std::string program;  // A file name in libexec/penstock/workers.
  std::string label;    // The subject of error messages: "SQLite", "The YAML parser".
  WorkerLimits limits;
  std::span<const ValueFormatter> printers;  // The printers that the worker's fields may use.
  FileProvider open_file;                    // May be empty.
};

// Returns the limits for a worker whose source has the size `source_bytes`: the defaults, or the
// values of PENSTOCK_DRIVER_MEMORY_MB and PENSTOCK_DRIVER_TEMP_MB.
WorkerLimits GetWorkerLimits(uint64_t source_bytes = 0);

// The broker's handle to one worker. The destructor kills the worker. Not thread-safe.
class WorkerProcess {
 public:
  static Result<WorkerProcess> Start(WorkerSpec spec);

  // Sends `request`, writes the reply's batches to `sink`, and returns its `result`, which the
  // caller must validate. Any failure that the worker did not itself report kills the worker.
  Result<Json> Call(const Json& request, BatchSink* sink, const Context& context);

  // Returns false once `Call` has killed the worker. If the worker exited while idle, this still
  // returns true, and `Call` fails with a `retryable` error.
  bool IsUsable() const { return process_.has_value(); }

 private:
  WorkerProcess(WorkerSpec spec, Process process, batch_transport::Wire wire, Fd file_socket,
                Fd liveness_pipe)
      : spec_(std::move(spec)),
        process_(std::move(process)),
        wire_(std::move(wire)),
        file_socket_(std::move(file_socket)),
        liveness_pipe_(std::move(liveness_pipe)) {}

  Result<Json> ExchangeMessages(const Json& request, BatchSink* sink);
  Result<> HandleFileRequest(const Json& request);
  Error DescribeExit(const Context& context);

  WorkerSpec spec_;
  std::optional<Process> process_;
  batch_transport::Wire wire_;
  Fd file_socket_;
  Fd liveness_pipe_;
};

}  // namespace penstock::driver_host

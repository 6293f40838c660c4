#pragma once

#include <csignal>
#include <span>

#include "batch_transport/wire.h"

// The protocol between the broker and a worker: a confined process that runs code which an agent's
// input can crash or cause to exhaust memory.
//
// The broker starts libexec/penstock/workers/<name> with the two `WorkerLimits` as its arguments,
// and sends one request at a time. The worker responds with batches and file requests, followed by
// an envelope with a `result` member. The worker cannot open files: it sends {"open": name} or
// {"create_temporary": true}, and the broker replies {"errno": n}. If n is 0, the broker also sends
// a descriptor on `kFileSocketDescriptor`. To cancel a request, the broker kills the worker.
namespace penstock::driver_host {

// The error code for a worker that crashed or sent an invalid message.
inline constexpr std::string_view kDriverFailed = "driver_failed";
// The peer closed its socket. WorkerProcess replaces this code according to the exit status.
inline constexpr std::string_view kDisconnected = "disconnected";

inline constexpr int kWireDescriptor = 3;
inline constexpr int kFileSocketDescriptor = 4;
// The read end of a pipe that carries no data. Only the broker holds the write end.
inline constexpr int kLivenessPipeDescriptor = 5;
// Not open if the broker could not create the file, for example under a small RLIMIT_FSIZE.
inline constexpr int kSharedSlotsDescriptor = 6;

// Exit statuses, as `Process::Wait` reports them. The kernel sends SIGXFSZ for RLIMIT_FSIZE.
inline constexpr int kMemoryLimitStatus = 100;
inline constexpr int kTemporaryLimitStatus = 128 + SIGXFSZ;

struct WorkerLimits {
  uint64_t memory_bytes = 0;     // The limit on address space.
  uint64_t temporary_bytes = 0;  // The limit on the total size of all open temporary files.
};

// `printers` must outlive the `Wire` that uses the options.
batch_transport::WireOptions MakeWireOptions(std::span<const ValueFormatter> printers);

std::unexpected<Error> MakeMalformedReplyError();

}  // namespace penstock::driver_host

#include "driver_host/worker.h"

#include <malloc.h>

#include "base/text.h"
#include "batch_transport/sockets.h"
#include "driver_host/confinement.h"
#include "ipc/envelope.h"

namespace penstock::driver_host {
namespace {

// A shorter request cannot have touched enough memory to justify `malloc_trim`.
constexpr std::chrono::milliseconds kTrimThreshold(20);

// These are global because the callbacks of a C library have no context argument for them.
batch_transport::Wire* broker_wire = nullptr;
int64_t remaining_temporary_bytes = 0;

class WireSink final : public BatchSink {
 public:
  Result<> Write(Batch& batch) override {
    TRY(broker_wire->SendRows(batch));
    // Otherwise each column would keep the capacity of its largest value.
    if (batch.GetByteSize() > 2 * Batch::kTargetBytes) batch = batch.CloneEmpty();
    batch.Clear();
    return {};
  }
};

Fd RequestDescriptor(const Json& request) {
  const auto reply = broker_wire->Send(request).and_then([] { return broker_wire->Receive(); });
  if (!reply) _exit(1);
  const auto error_number = static_cast<int>(GetInteger(*reply, "errno"));
  Fd file = error_number == 0 ? batch_transport::ReceiveDescriptor(kFileSocketDescriptor) : Fd();
  errno = error_number == 0 ? EMFILE : error_number;
  return file;
}

Result<> SendReply(Result<Json> result) {
  return broker_wire->Send(BuildEnvelope("worker", std::move(result).transform([](Json value) {
    Json fields = Json::object();
    fields["result"] = std::move(value);
    return fields;
  })));
}

void ServeRequests(const Result<>& confinement, const RequestHandler& handler) {
  WireSink sink;
  while (true) {
    Clock::time_point start;
    {
      const auto request = broker_wire->Receive(nullptr, LongNumberMode::kKeepRaw);
      start = Clock::now();
      const auto send_result = SendReply([&]() -> Result<Json> {
        TRY(confinement);
        return request.and_then(
            [&](const Json& valid_request) { return handler(valid_request, sink); });
      }());
      // The reply was too large, or else the broker has closed its socket.
      if (!send_result && !SendReply(std::unexpected(send_result.error()))) return;
    }
    broker_wire->EndResult();
    if (Clock::now() - start > kTrimThreshold) malloc_trim(0);
  }
}

}  // namespace

void RunWorker(std::span<char*> arguments, std::span<const ValueFormatter> printers,
               const RequestHandler& handler) {
  if (arguments.size() != 3) _exit(2);
  std::optional<batch_transport::SharedSlots> slots;
  if (auto mapped_slots = batch_transport::SharedSlots::Map(Fd(kSharedSlotsDescriptor).get()))
    slots = *std::move(mapped_slots);
  const WorkerLimits limits{.memory_bytes = ParseNumber<uint64_t>(arguments[1]).value_or(0),
                            .temporary_bytes = ParseNumber<uint64_t>(arguments[2]).value_or(0)};
  batch_transport::Wire wire(Fd(kWireDescriptor), MakeWireOptions(printers), {}, std::move(slots));
  broker_wire = &wire;
  remaining_temporary_bytes = static_cast<int64_t>(limits.temporary_bytes);
  // Batches use short-lived buffers, which malloc would otherwise mmap and munmap each time.
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_MMAP_THRESHOLD, 8 << 20);
  std::set_new_handler(ExitAtMemoryLimit);
  try {
    ServeRequests(ConfineProcess(limits), handler);
  } catch (const std::bad_alloc&) {
    ExitAtMemoryLimit();
  }
  _exit(0);
}

void ExitAtMemoryLimit() { _exit(kMemoryLimitStatus); }

Fd RequestFile(std::string_view name) { return RequestDescriptor({{"open", name}}); }

Fd RequestTemporaryFile() { return RequestDescriptor({{"create_temporary", true}}); }

void AddTemporaryBytes(int64_t bytes) {
  remaining_temporary_bytes -= bytes;
  if (remaining_temporary_bytes < 0) _exit(kTemporaryLimitStatus);
}

}  // namespace penstock::driver_host

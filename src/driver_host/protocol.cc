#include "driver_host/protocol.h"

#include "base/format.h"
#include "base/text.h"
#include "connector_api/row_limit.h"

namespace penstock::driver_host {
namespace {

constexpr uint64_t kMaxMessageBytes = 64 << 20;
// A nearly full batch followed by a row of the maximum size must fit.
constexpr uint64_t kMaxBatchBytes = kMaxRowBytes + 4 * Batch::kTargetBytes;

std::unexpected<Error> DescribeFault(batch_transport::WireFault fault) {
  switch (fault) {
    case batch_transport::WireFault::kDisconnected:
      return MakeError(kDisconnected, "The peer closed its socket.");
    case batch_transport::WireFault::kMessageTooLarge:
      return MakeError(code::kLimitExceeded,
                       Format("A request, a schema or a parsed document is larger than {} as JSON.",
                              FormatByteSize(kMaxMessageBytes)),
                       {"Send fewer parameters, or describe one table at a time."});
    case batch_transport::WireFault::kBatchTooLarge:
      return MakeError(code::kLimitExceeded,
                       Format("A row is larger than {}.", FormatByteSize(kMaxRowBytes)),
                       {"Select smaller values."});
    default:
      return MakeMalformedReplyError();
  }
}

}  // namespace

batch_transport::WireOptions MakeWireOptions(std::span<const ValueFormatter> printers) {
  return {.describe_fault = DescribeFault,
          .max_message_bytes = kMaxMessageBytes,
          .max_batch_bytes = kMaxBatchBytes,
          .allows_widening = true,
          .printers = printers};
}

std::unexpected<Error> MakeMalformedReplyError() {
  return MakeError(kDriverFailed, "A worker process sent a malformed reply, and was terminated.",
                   {"Retry the call, which starts a new worker process."});
}

}  // namespace penstock::driver_host

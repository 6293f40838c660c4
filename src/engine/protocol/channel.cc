#include "engine/protocol/channel.h"

#include "base/format.h"
#include "base/text.h"
#include "batch_transport/sockets.h"

namespace penstock::engine {
namespace {

constexpr uint64_t kMaxFrameBytes = 1 << 30;

std::unexpected<Error> DescribeFault(batch_transport::WireFault fault) {
  if (fault == batch_transport::WireFault::kMalformed) {
    return MakeError(kEngineFailed, "The DuckDB engine sent a malformed response.");
  }
  if (fault == batch_transport::WireFault::kDisconnected) {
    return MakeError(kEngineFailed,
                     "The DuckDB engine exited during the query, possibly out of memory.",
                     {"Run the query again: the engine restarts automatically, and relations are "
                      "not affected."});
  }
  return MakeError(code::kLimitExceeded,
                   Format("A batch of result rows exceeds the size limit of {}.",
                          FormatByteSize(kMaxFrameBytes)),
                   {"Select smaller values, or write them to a file with COPY."});
}

constexpr batch_transport::WireOptions kOptions{.describe_fault = DescribeFault,
                                                .max_message_bytes = kMaxFrameBytes,
                                                .max_batch_bytes = kMaxFrameBytes};

}  // namespace

Channel::Channel(Fd socket, Context context)
    : batch_transport::Wire(std::move(socket), kOptions, std::move(context)) {}

Result<std::pair<Fd, Fd>> CreateSocketPair() { return batch_transport::CreateSocketPair(); }

Result<> SendSocket(int control, const Fd& socket) {
  if (!batch_transport::SendDescriptor(control, socket))
    return DescribeFault(batch_transport::WireFault::kDisconnected);
  return {};
}

Fd ReceiveSocket(int control) { return batch_transport::ReceiveDescriptor(control); }

}  // namespace penstock::engine

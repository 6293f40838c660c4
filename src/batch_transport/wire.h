#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/context.h"
#include "base/handle.h"
#include "base/json.h"
#include "batch_transport/shared_slots.h"
#include "columnar/batch.h"

namespace penstock::batch_transport {

enum class WireFault { kMalformed, kDisconnected, kMessageTooLarge, kBatchTooLarge };

// Both ends of a Wire must have the same options.
struct WireOptions {
  // Returns the error for `fault`, with a message that names the peer process.
  std::unexpected<Error> (*describe_fault)(WireFault fault) = nullptr;
  uint64_t max_message_bytes = 0;
  uint64_t max_batch_bytes = 0;
  // Whether the types and printers of a result's fields may change between its batches.
  bool allows_widening = false;
  // A field's printer is sent as its index in this list. An unlisted printer is received as null.
  std::span<const ValueFormatter> printers;
};

// JSON messages and batches over a stream socket between two of Penstock's processes. The receiver
// validates every byte. After a failure, the position in the stream is unknown. Not thread-safe.
class Wire {
 public:
  // With `slots`, which the peer must have mapped too, large batches bypass the socket. Batches may
  // then flow in one direction only.
  Wire(Fd socket, const WireOptions& options, Context context = {},
       std::optional<SharedSlots> slots = std::nullopt)
      : socket_(std::move(socket)),
        options_(options),
        context_(std::move(context)),
        slots_(std::move(slots)) {}

  int fd() const { return socket_.get(); }

  // Replaces the context that provides the deadline and stop token of each wait.
  void SetContext(Context context) { context_ = std::move(context); }

  Result<> Send(const Json& message);
  // Also sends the fields if they changed. A small partial batch is buffered until the next `Send`.
  Result<> SendRows(const Batch& batch);

  // Returns the next JSON message. Batches that precede it are written to `sink`.
  Result<Json> Receive(BatchSink* sink = nullptr,
                       LongNumberMode long_numbers = LongNumberMode::kRound);

  // Discards the fields and the buffers of the last result, so that another can follow.
  void EndResult();

 private:
  enum class FrameKind : uint64_t {
    kMessage,
    kFields,
    kRows,
    kSharedRows,   // The payload is the size of the packed rows in the next slot.
    kSlotRelease,  // The receiver has copied the oldest slot.
  };
  struct Frame {
    FrameKind kind;
    std::string_view payload;  // Valid until the next ReceiveFrame.
  };

  std::unexpected<Error> MakeFaultError(WireFault fault) const {
    return options_.describe_fault(fault);
  }
  Result<> CheckFrameSize(FrameKind kind, uint64_t size) const;
  Result<> QueueFrame(FrameKind kind, std::string_view payload);
  Result<> QueueFields(const Batch& batch);
  Result<bool> QueueSharedRows(const Batch& batch);
  Result<> QueueInlineRows(const Batch& batch);
  Result<> Flush();
  Result<size_t> TransferBytes(short direction, char* bytes, size_t size);
  Result<std::string_view> ReadBytes(size_t size);
  Result<Frame> ReceiveFrame();
  Result<> ReadFields(std::string_view payload);
  Result<> ReadRows(std::string_view payload);
  Result<> ReadSharedRows(std::string_view payload);

  Fd socket_;
  WireOptions options_;
  Context context_;
  std::string output_;
  Buffer input_;
  size_t input_offset_ = 0;
  std::optional<Batch> batch_;  // The result's fields; at the receiver, also its current rows.
  std::optional<SharedSlots> slots_;
  uint64_t slot_sequence_ = 0;        // The count of shared batches sent or received.
  size_t unreleased_slot_count_ = 0;  // At the sender.
  bool has_read_slots_ = false;       // At the receiver, for the current result.
};

}  // namespace penstock::batch_transport

#pragma once

#include <memory>
#include <span>

#include "base/handle.h"
#include "columnar/batch.h"

namespace penstock::batch_transport {

// A ring of buffers in shared memory, which avoids the two kernel copies of a socket transfer. The
// peer can modify the bytes at any time, so copy them before validating them.
class SharedSlots {
 public:
  static constexpr size_t kSlotCount = 4;
  static constexpr size_t kSlotBytes = Batch::kTargetBytes + (1 << 20);

  // Returns the memfd for `Map`. Its size is sealed, so neither process can cause SIGBUS in the
  // other.
  static Result<Fd> CreateFile();
  static Result<SharedSlots> Map(int file);

  // Returns the slot for the batch with the zero-based number `sequence`.
  std::span<char> GetSlot(uint64_t sequence) const {
    return {bytes_.get() + sequence % kSlotCount * kSlotBytes, kSlotBytes};
  }

  // Returns the pages to the system, for both processes.
  void ReleasePages() const;

 private:
  static void Unmap(char* bytes);

  Handle<char, Unmap> bytes_;
};

}  // namespace penstock::batch_transport

#include "batch_transport/shared_slots.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/format.h"

namespace penstock::batch_transport {
namespace {

constexpr size_t kTotalBytes = SharedSlots::kSlotCount * SharedSlots::kSlotBytes;

}  // namespace

Result<Fd> SharedSlots::CreateFile() {
  Fd file(memfd_create("batches", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file || ftruncate(file.get(), kTotalBytes) != 0 ||
      fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return MakeErrnoError(Format("Cannot create {} bytes of shared memory", kTotalBytes));
  }
  return file;
}

Result<SharedSlots> SharedSlots::Map(int file) {
  void* bytes = mmap(nullptr, kTotalBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (bytes == MAP_FAILED) {
    return MakeErrnoError(Format("Cannot map {} bytes of shared memory", kTotalBytes));
  }
  SharedSlots slots;
  slots.bytes_.reset(static_cast<char*>(bytes));
  return slots;
}

void SharedSlots::ReleasePages() const { madvise(bytes_.get(), kTotalBytes, MADV_REMOVE); }

void SharedSlots::Unmap(char* bytes) { munmap(bytes, kTotalBytes); }

}  // namespace penstock::batch_transport

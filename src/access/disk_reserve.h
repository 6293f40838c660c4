#pragma once

#include <atomic>

#include "base/files.h"
#include "base/mutex.h"

namespace penstock {

// Disk space that is preallocated in the data directory, so that an operator can still disable,
// revoke and drop on a full disk. Thread-safe.
class DiskReserve {
 public:
  static constexpr off_t kReserveBytes = 4 << 20;
  static constexpr off_t kReleaseBytes = 256 << 10;

  // `catalog_path` is the SQLite file that the reserve protects. Construct this before opening that
  // file, because opening it also needs disk space.
  DiskReserve(const fs::path& reserve_path, const fs::path& catalog_path);

  // Allocates `kReleaseBytes` past the end of the catalog's write-ahead log, so that no other
  // program can use them. On a full disk the space is released from the reserve, whose last half is
  // available only if `is_admin` is true.
  void PreallocateCatalogSpace(bool is_admin);

  // Reallocates the reserve. Fails with `io_failed` if the disk cannot hold `kReserveBytes`.
  Result<> Restore();

 private:
  // Shrinks the reserve by `kReleaseBytes`. Returns false if its size is at most `min_bytes`.
  bool ReleaseSpace(off_t min_bytes = 0) REQUIRES(mutex_);

  const fs::path reserve_path_;
  const fs::path log_path_;
  Mutex mutex_;  // Serializes changes to the size of the reserve file.
  std::atomic<bool> is_fully_allocated_ = false;
};

}  // namespace penstock

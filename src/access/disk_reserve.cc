#include "access/disk_reserve.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

#include "base/format.h"

namespace penstock {
namespace {

bool IsOutOfSpace(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

}  // namespace

DiskReserve::DiskReserve(const fs::path& reserve_path, const fs::path& catalog_path)
    : reserve_path_(reserve_path), log_path_(catalog_path.native() + "-wal") {
  std::error_code ignored_error;
  if (std::cmp_less(fs::space(reserve_path.parent_path(), ignored_error).available,
                    kReleaseBytes)) {
    ReleaseSpace();
  }
}

bool DiskReserve::ReleaseSpace(off_t min_bytes) {
  struct stat status{};
  if (stat(reserve_path_.c_str(), &status) != 0 || status.st_size <= min_bytes) return false;
  is_fully_allocated_ = false;
  return truncate(reserve_path_.c_str(), std::max<off_t>(0, status.st_size - kReleaseBytes)) == 0;
}

void DiskReserve::PreallocateCatalogSpace(bool is_admin) {
  const MutexLock lock(mutex_);
  // SQLite holds no lock on this file, so closing a second descriptor of it releases none.
  const auto log = OpenFile(log_path_, O_WRONLY);
  if (!log) return;
  const off_t log_bytes = lseek(log->get(), 0, SEEK_END);
  while (fallocate(log->get(), FALLOC_FL_KEEP_SIZE, log_bytes, kReleaseBytes) != 0 &&
         IsOutOfSpace(errno) && ReleaseSpace(is_admin ? 0 : kReserveBytes / 2)) {
  }
}

Result<> DiskReserve::Restore() {
  if (is_fully_allocated_) return {};
  const MutexLock lock(mutex_);
  const Fd reserve = TRY(OpenFile(reserve_path_, O_WRONLY | O_CREAT));
  if (const int status = posix_fallocate(reserve.get(), 0, kReserveBytes); status != 0) {
    return MakeError(code::kIoFailed,
                     Format("The call cannot be recorded in the audit log in {}: {}.",
                            reserve_path_.parent_path().string(), std::strerror(status)),
                     {"Free space on that disk. `connection drop` still works."});
  }
  is_fully_allocated_ = true;
  return {};
}

}  // namespace penstock

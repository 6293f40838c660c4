#include "ipc/broker_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>

#include "base/format.h"
#include "ipc/channel.h"
#include "ipc/request.h"

namespace penstock {
namespace {

constexpr std::chrono::seconds kAcquireTimeout(60);
constexpr std::chrono::milliseconds kRetryInterval(10);

Result<> WaitForLock(const DataDirectory& home, const Fd& file, const fs::path& path,
                     const Context& context) {
  while (!TRY(LockFile(file, LOCK_EX | LOCK_NB, path))) {
    if (ConnectToUnixSocket(home.GetOperatorSocketPath()) || !Sleep(kRetryInterval, context)) {
      return MakeError(code::kAlreadyExists,
                       Format("A broker is already running for {}.", home.root.string()),
                       {"penstock stop"});
    }
  }
  return {};
}

}  // namespace

Result<bool> LockFile(const Fd& file, int operation, const fs::path& path) {
  if (TEMP_FAILURE_RETRY(flock(file.get(), operation)) == 0) return true;
  if (errno == EWOULDBLOCK) return false;
  return MakeError(
      code::kIoFailed,
      Format("Cannot lock {} with flock: {}.", path.string(), std::strerror(errno)),
      {"Set PENSTOCK_HOME to a directory on a local file system that supports locks."});
}

Result<BrokerLock> BrokerLock::Acquire(const DataDirectory& home) {
  TRY(CreatePrivateDirectory(home.root));
  // The directory may already have existed, and only its mode keeps the catalog private.
  if (chmod(home.root.c_str(), 0700) != 0)
    return MakeErrnoError("Cannot set mode 0700 on " + home.root.string());
  const Context context = Context().WithTimeout(kAcquireTimeout);
  BrokerLock lock;
  lock.root_ = home.root;
  lock.directory_ = TRY(OpenFile(home.root, O_RDONLY | O_DIRECTORY));
  TRY(WaitForLock(home, lock.directory_, home.root, context));
  TRY(CreatePrivateDirectory(home.GetRunDirectory()));
  const fs::path path = home.GetRunDirectory() / kBrokerLockName;
  lock.file_ = TRY(OpenFile(path, O_RDWR | O_CREAT));
  TRY(WaitForLock(home, lock.file_, path, context));
  return lock;
}

Result<bool> BrokerLock::IsHeld(const DataDirectory& home) {
  for (const fs::path& path : {home.root, home.GetRunDirectory() / kBrokerLockName}) {
    const auto file = OpenFile(path, O_RDONLY);
    if (file && !TRY(LockFile(*file, LOCK_SH | LOCK_NB, path))) return true;
  }
  return false;
}

bool BrokerLock::IsDataDirectoryUnchanged() const {
  struct stat locked_status{};
  struct stat current_status{};
  // A transient stat error must not stop the broker.
  if (stat(root_.c_str(), &current_status) != 0) return errno != ENOENT && errno != ENOTDIR;
  return fstat(directory_.get(), &locked_status) != 0 ||
         (locked_status.st_dev == current_status.st_dev &&
          locked_status.st_ino == current_status.st_ino);
}

}  // namespace penstock

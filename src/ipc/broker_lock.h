#pragma once

#include "base/data_directory.h"

namespace penstock {

// Calls flock with `operation`. Returns false if `operation` includes LOCK_NB and another process
// holds the lock. Any other failure is an error that names `path`.
Result<bool> LockFile(const Fd& file, int operation, const fs::path& path);

// The exclusive lock that a broker holds on its data directory until destruction. It locks the
// directory itself, so deleting files inside cannot release it. It also locks run/broker.lock, the
// only lock that a version 0.1.0 broker holds while it shuts down for an upgrade.
class BrokerLock {
 public:
  // Creates the data directory if necessary. Fails with `already_exists` if another broker accepts
  // connections. Waits for a lock holder that does not, since it is stopping or restoring its
  // socket.
  static Result<BrokerLock> Acquire(const DataDirectory& home);

  static Result<bool> IsHeld(const DataDirectory& home);

  // Returns false once the data directory has been removed, renamed or replaced, after which
  // another broker can start.
  bool IsDataDirectoryUnchanged() const;

 private:
  BrokerLock() = default;

  fs::path root_;
  Fd directory_;
  Fd file_;
};

}  // namespace penstock

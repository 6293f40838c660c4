#pragma once

#include <atomic>

#include "access/principal.h"
#include "base/context.h"

namespace penstock {

// Fails with `forbidden` for a call from a sandbox, which could exceed its resource limits by
// starting more sandboxes.
Result<> CheckCanStartShell(const Principal& caller);

// Tracks the authorization checks of `penstock shell`, whose sandboxes are not children of the
// broker. Thread-safe.
class OpenShellTracker {
 public:
  // Call when a shell opens or checks its authorization.
  void RecordCheck() { last_check_time_ = Clock::now(); }

  // Waits one check interval after the last check, so that every open shell detects a revocation
  // before the broker stops.
  void WaitForChecks(const Context& context) const;

 private:
  std::atomic<Clock::time_point> last_check_time_;
};

}  // namespace penstock

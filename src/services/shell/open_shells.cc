#include "services/shell/open_shells.h"

namespace penstock {

Result<> CheckCanStartShell(const Principal& caller) {
  if (caller.transport != "sandbox") return {};
  return MakeError(code::kForbidden, "A shell cannot be started from inside the sandbox.",
                   {"Run the command directly."});
}

void OpenShellTracker::WaitForChecks(const Context& context) const {
  constexpr std::chrono::milliseconds kMaxCheckInterval(750);
  const auto deadline = last_check_time_.load() + kMaxCheckInterval;
  if (const auto now = Clock::now(); now < deadline) std::ignore = Sleep(deadline - now, context);
}

}  // namespace penstock

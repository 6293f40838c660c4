#include "access/access_control.h"

#include "base/data_directory.h"

namespace penstock {

void CallAuthorization::AddUse(const ConnectionUse& use) {
  const MutexLock lock(mutex_);
  const auto existing = std::ranges::find_if(uses_, [&](const ConnectionUse& other) {
    return other.connection->id == use.connection->id && other.permission == use.permission;
  });
  if (existing == uses_.end()) uses_.push_back(use);
}

void CallAuthorization::AddNetworkUse() {
  const MutexLock lock(mutex_);
  uses_network_ = true;
}

Result<> CallAuthorization::CheckAuthorization(Catalog& catalog) {
  MutexLock lock(mutex_);
  const std::vector<ConnectionUse> uses = uses_;
  const bool uses_network = uses_network_;
  lock.Unlock();
  TRY(CheckCaller(catalog, caller_, uses_network));
  for (const ConnectionUse& use : uses) {
    TRY(CheckSameSource(use, *TRY(ReauthorizeUse(catalog, caller_, use))));
  }
  return {};
}

void CallAuthorization::RecheckAuthorization(Catalog& catalog) {
  if (stop_source_.stop_requested()) return;
  Result<> check_result = CheckAuthorization(catalog);
  if (check_result) return;
  {
    const MutexLock lock(mutex_);
    revocation_reason_ = std::move(check_result).error();
  }
  stop_source_.request_stop();
}

std::optional<Error> CallAuthorization::GetRevocationReason() {
  const MutexLock lock(mutex_);
  return revocation_reason_;
}

AccessControl::AccessControl(Catalog& catalog, SecretStore& secrets, DiskReserve& reserve,
                             ConsoleUrlProvider get_console_url)
    : catalog_(catalog),
      secrets_(secrets),
      reserve_(reserve),
      get_console_url_(std::move(get_console_url)),
      audit_log_(catalog) {}

AccessControl::CallList::iterator AccessControl::RegisterCall(const Principal& caller) {
  auto call = std::make_shared<CallAuthorization>(caller);
  const MutexLock lock(mutex_);
  return calls_.insert(calls_.end(), std::move(call));
}

void AccessControl::UnregisterCall(CallList::iterator call) {
  const MutexLock lock(mutex_);
  calls_.erase(call);
}

// Rechecks without holding `mutex_`, because cancelling a call runs its stop callbacks.
void AccessControl::RecheckCalls() {
  MutexLock lock(mutex_);
  const CallList calls = calls_;
  lock.Unlock();
  for (const auto& call : calls) call->RecheckAuthorization(catalog_);
}

void AccessControl::ApplyRevocations() {
  RecheckCalls();
  if (const auto close_result = pools_.CloseOutdatedSessions(catalog_); !close_result)
    LogMessage(close_result.error().message);
}

}  // namespace penstock

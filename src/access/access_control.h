#pragma once

#include <functional>
#include <list>

#include "access/audit_log.h"
#include "access/authorization.h"
#include "access/disk_reserve.h"
#include "access/session_pools.h"
#include "base/mutex.h"
#include "base/timer.h"

namespace penstock {

class SecretStore;

// The authorizations that one running call holds, and its stop source. Thread-safe.
class CallAuthorization {
 public:
  explicit CallAuthorization(Principal caller) : caller_(std::move(caller)) {}

  const Principal& caller() const { return caller_; }
  std::stop_source& stop_source() { return stop_source_; }

  // Call these before the authorization check, so that either that check or `RecheckAuthorization`
  // observes a concurrent catalog change.
  void AddUse(const ConnectionUse& use);
  void AddNetworkUse();

  // Cancels the call if the catalog no longer authorizes its principal or one of its uses.
  void RecheckAuthorization(Catalog& catalog);

  // Returns the error for which `RecheckAuthorization` cancelled the call, or nullopt.
  std::optional<Error> GetRevocationReason();

 private:
  Result<> CheckAuthorization(Catalog& catalog);

  const Principal caller_;
  std::stop_source stop_source_;
  Mutex mutex_;
  std::vector<ConnectionUse> uses_ GUARDED_BY(mutex_);
  bool uses_network_ GUARDED_BY(mutex_) = false;
  std::optional<Error> revocation_reason_ GUARDED_BY(mutex_);
};

// The state that all calls share: the audit log, the session pools and the running calls.
// Thread-safe.
class AccessControl {
 public:
  // Running calls are also rechecked at this interval, because a token can expire without a catalog
  // change.
  static constexpr std::chrono::milliseconds kRecheckInterval{1000};

  // Returns the URL of the console, such as "http://127.0.0.1:7433".
  using ConsoleUrlProvider = std::function<Result<std::string>()>;

  AccessControl(Catalog& catalog, SecretStore& secrets, DiskReserve& reserve,
                ConsoleUrlProvider get_console_url);

  AuditLog& audit_log() { return audit_log_; }
  DiskReserve& reserve() { return reserve_; }
  SessionPools::SessionCounts GetSessionCounts() { return pools_.GetSessionCounts(); }

  // Call this after a catalog change. It cancels the calls that are no longer authorized, and
  // closes the sessions of changed connections.
  void ApplyRevocations();

 private:
  friend class AuthorizedConnection;
  friend class ActiveCall;
  using CallList = std::list<std::shared_ptr<CallAuthorization>>;

  CallList::iterator RegisterCall(const Principal& caller);
  void UnregisterCall(CallList::iterator call);
  void RecheckCalls();

  Catalog& catalog_;
  SecretStore& secrets_;
  DiskReserve& reserve_;
  const ConsoleUrlProvider get_console_url_;
  AuditLog audit_log_;
  SessionPools pools_;
  Mutex mutex_;
  CallList calls_ GUARDED_BY(mutex_);
  Timer recheck_timer_{"Rechecking running calls", kRecheckInterval,
                       [this](const std::stop_token& /*stop_token*/) { RecheckCalls(); }};
};

}  // namespace penstock

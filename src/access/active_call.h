#pragma once

#include "access/access_control.h"
#include "access/audit_details.h"
#include "base/mutex.h"

namespace penstock {

// Represents one call for its whole duration. The call is cancelled if it loses its authorization,
// and it has one audit record. Thread-safe.
class ActiveCall {
 public:
  // `context` comes from the transport. The call runs under `context()`, which is derived from it
  // and is also cancelled by a revocation.
  ActiveCall(AccessControl& control, const Principal& caller, std::string_view operation,
             const Context& context);
  ActiveCall(const ActiveCall&) = delete;
  ActiveCall& operator=(const ActiveCall&) = delete;
  ~ActiveCall();

  const Principal& caller() const { return authorization_.caller(); }
  const Context& context() const { return context_; }

  // Fails if the principal has lost its access since the transport authenticated it.
  Result<> VerifyCaller();
  // Authorizes a sandbox in the principal's workspace. If the workspace has network access,
  // disabling that access cancels the call.
  Result<> AuthorizeSandbox();

  // Commits the audit record, so that the call appears as `interrupted` if it never completes.
  // Later invocations have no effect. If this fails, the call must not proceed.
  Result<> BeginAudit(const AuditDetails& audit_details, std::string_view connection_id = "");
  // Completes the audit record, or adds one if `BeginAudit` was not called. `failure` is null for a
  // successful call.
  void CompleteAudit(const AuditDetails& audit_details, const Error* failure);

  // Appends the revocation reason to a `cancelled` error that a revocation caused.
  Error AddRevocationReason(Error error);

 private:
  friend class AuthorizedConnection;

  struct StopForwarder {
    std::stop_source source;  // A copy, because the callback outlives `registration_`.
    void operator()() { source.request_stop(); }
  };

  AuditRecord MakeRecord(const AuditDetails& audit_details) const;
  void ResolveConnection(AuditRecord& record) const;

  AccessControl& control_;
  const AccessControl::CallList::iterator registration_;
  CallAuthorization& authorization_;
  const std::stop_callback<StopForwarder> stop_forwarder_;
  const std::string operation_;
  const int64_t started_at_ = GetUnixMillis();
  const Clock::time_point start_time_ = Clock::now();
  Context context_;
  Mutex mutex_;
  std::optional<AuditRecord> record_ GUARDED_BY(mutex_);  // Set by `BeginAudit`.
};

// Sets `outcome`, `message` and `duration_ms` in `record`. `failure` is null for a successful call.
void SetAuditOutcome(AuditRecord& record, const Error* failure, Clock::time_point start_time);

}  // namespace penstock

#include "access/active_call.h"

#include "base/data_directory.h"
#include "base/format.h"

namespace penstock {

void SetAuditOutcome(AuditRecord& record, const Error* failure, Clock::time_point start_time) {
  record.outcome = failure == nullptr ? "ok" : failure->code;
  record.message = failure == nullptr ? "" : failure->message;
  record.duration_ms = GetElapsedSeconds(start_time) * 1000;
}

ActiveCall::ActiveCall(AccessControl& control, const Principal& caller, std::string_view operation,
                       const Context& context)
    : control_(control),
      registration_(control.RegisterCall(caller)),
      authorization_(**registration_),
      stop_forwarder_(context.stop_token, StopForwarder{authorization_.stop_source()}),
      operation_(operation),
      context_(context) {
  context_.stop_token = authorization_.stop_source().get_token();
}

ActiveCall::~ActiveCall() { control_.UnregisterCall(registration_); }

Result<> ActiveCall::VerifyCaller() { return CheckCaller(control_.catalog_, caller()); }

Result<> ActiveCall::AuthorizeSandbox() {
  if (!caller().workspace->network) return {};
  authorization_.AddNetworkUse();
  return CheckCaller(control_.catalog_, caller(), /*uses_network=*/true);
}

AuditRecord ActiveCall::MakeRecord(const AuditDetails& audit_details) const {
  const Principal& principal = caller();
  return {.timestamp = started_at_,
          .user = principal.GetActor().name,
          .user_id = principal.GetActor().id,
          .owner_id = principal.owner_id,
          .token_id = principal.token_id,
          .transport = principal.transport,
          .workspace_id = principal.workspace ? principal.workspace->id : "",
          .workspace = principal.workspace ? principal.workspace->name : "",
          .operation = operation_,
          .connection = audit_details.connection,
          .detail = audit_details.detail,
          .statement = audit_details.statement,
          .parameters = audit_details.parameters,
          .run_id = audit_details.run_id,
          .row_count = audit_details.row_count,
          .outcome = std::string(kInterruptedOutcome)};
}

// Members can read their own audit records, so a connection that the principal cannot access stays
// unresolved.
void ActiveCall::ResolveConnection(AuditRecord& record) const {
  if (record.connection.empty()) return;
  if (IsDuckdb(record.connection)) {
    record.connection = record.connection_id = kDuckdbName;
    return;
  }
  Catalog& catalog = control_.catalog_;
  const auto connection =
      caller().workspace ? FindAssignedConnection(catalog, record.workspace_id, record.connection)
                         : FindConnection(catalog, record.connection);
  if (!connection || !*connection) return;
  const User& user = caller().user;
  if (!caller().workspace && !user.is_admin && (*connection)->owner != user.name) return;
  record.connection = (*connection)->name;
  record.connection_id = (*connection)->id;
}

Result<> ActiveCall::BeginAudit(const AuditDetails& audit_details, std::string_view connection_id) {
  const MutexLock lock(mutex_);
  if (record_) return {};
  AuditRecord record = MakeRecord(audit_details);
  record.connection_id = connection_id;
  if (connection_id.empty()) ResolveConnection(record);
  TRY(control_.audit_log_.AddRecord(record));
  record_ = std::move(record);
  return {};
}

void ActiveCall::CompleteAudit(const AuditDetails& audit_details, const Error* failure) {
  const MutexLock lock(mutex_);
  AuditLog& audit_log = control_.audit_log_;
  if (record_) {
    record_->detail = audit_details.detail;
    record_->run_id = audit_details.run_id;
    record_->row_count = audit_details.row_count;
    SetAuditOutcome(*record_, failure, start_time_);
    return audit_log.UpdateRecord(*std::move(record_));
  }
  AuditRecord record = MakeRecord(audit_details);
  ResolveConnection(record);
  SetAuditOutcome(record, failure, start_time_);
  if (failure != nullptr) return audit_log.AddRefusal(std::move(record), /*is_anonymous=*/false);
  if (const auto add_result = audit_log.AddRecord(record); !add_result) {
    LogMessage(Format("Cannot write the audit record of operation {}: {}", operation_,
                      add_result.error().message));
  }
}

Error ActiveCall::AddRevocationReason(Error error) {
  if (error.code != code::kCancelled) return error;
  if (auto reason = authorization_.GetRevocationReason()) {
    error.message = "The call was cancelled because it is no longer authorized. " + reason->message;
    if (error.next_actions.empty()) error.next_actions = std::move(reason->next_actions);
  }
  return error;
}

}  // namespace penstock

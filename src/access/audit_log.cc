#include "access/audit_log.h"

#include "access/deferred_completion.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

constexpr std::string_view kSummaryOutcome = "summarized";

thread_local bool is_completion_deferred = false;

// Replaces the middle of `text` with a marker, so that the result has at most `max_bytes` bytes.
void TruncateText(std::string& text, size_t max_bytes = AuditLog::kMaxTextBytes) {
  if (text.size() <= max_bytes) return;
  const std::string marker = Format("\n[truncated from {} bytes, SHA-256 {}]\n", text.size(),
                                    EncodeHex(ComputeSha256(text)));
  const size_t half_bytes = (max_bytes - marker.size()) / 2;
  size_t tail_start = text.size() - half_bytes;
  while (tail_start < text.size() && (text[tail_start] & 0xC0) == 0x80) ++tail_start;
  text = std::string(TruncateUtf8(text, half_bytes)) + marker + text.substr(tail_start);
}

// Keeps the principal, the operation and the connection of `refusal`, and clears the fields that
// describe a single call. An unresolved connection name is such a field.
AuditRecord MakeEmptySummary(AuditRecord refusal) {
  refusal.statement = refusal.parameters = refusal.run_id = refusal.message = "";
  if (refusal.connection_id.empty()) refusal.connection.clear();
  refusal.row_count.reset();
  refusal.outcome = kSummaryOutcome;
  refusal.call_count = 0;
  return refusal;
}

}  // namespace

DeferredCompletion::DeferredCompletion(AuditLog& log) : log_(log) { is_completion_deferred = true; }

DeferredCompletion::~DeferredCompletion() {
  is_completion_deferred = false;
  log_.Flush();
}

void AuditLog::TruncateLongText(std::string& text, const std::string& workspace_id) {
  if (text.size() <= kMaxTextBytes) return;
  size_t extra_bytes = std::min(text.size(), kMaxStatementBytes) - kMaxTextBytes;
  {
    const MutexLock lock(budget_mutex_);
    LongTextBudget& budget = budgets_[workspace_id];
    if (const auto now = Clock::now(); now >= budget.end) {
      budget = {.end = now + std::chrono::hours(1), .remaining_bytes = kLongTextBudgetBytes};
    }
    extra_bytes = std::min(extra_bytes, budget.remaining_bytes);
    budget.remaining_bytes -= extra_bytes;
  }
  TruncateText(text, kMaxTextBytes + extra_bytes);
}

Result<> AuditLog::AddRecord(AuditRecord& record) {
  for (std::string* text : {&record.workspace, &record.operation, &record.connection,
                            &record.detail, &record.message}) {
    TruncateText(*text);
  }
  TruncateLongText(record.statement, record.workspace_id);
  TruncateLongText(record.parameters, record.workspace_id);
  return AddAuditRecord(catalog_, record);
}

void AuditLog::UpdateRecord(AuditRecord record) {
  TruncateText(record.detail);
  TruncateText(record.message);
  if (!is_completion_deferred && UpdateAuditRecord(catalog_, record)) return;
  const MutexLock lock(mutex_);
  const int64_t id = record.id;
  pending_updates_[id] = std::move(record);
}

Result<> AuditLog::CountInSummary(RefusalWindow& window, const AuditRecord& refusal) {
  AuditRecord summary = window.summary ? *window.summary : MakeEmptySummary(refusal);
  ++summary.call_count;
  summary.duration_ms = static_cast<double>(refusal.timestamp - summary.timestamp);
  summary.detail = Format("{} more refused with {}", summary.call_count, refusal.outcome);
  if (summary.id == 0) {
    TRY(AddRecord(summary));
  } else {
    pending_updates_[summary.id] = summary;
  }
  window.summary = std::move(summary);
  return {};
}

void AuditLog::AddRefusal(AuditRecord record, bool is_anonymous, Clock::time_point now) {
  const MutexLock lock(mutex_);
  RefusalWindow& window = refusal_windows_[Format(
      "{} {} {} {} {} {}", is_anonymous ? "" : record.user_id, record.token_id, record.workspace_id,
      record.transport, record.connection_id, record.outcome)];
  if (now >= window.end) window = {.end = now + std::chrono::minutes(is_anonymous ? 60 : 1)};
  const bool is_recorded_individually =
      is_anonymous ? window.recorded_count < kMaxAnonymousRefusalsPerHour &&
                         window.anonymous_descriptions.insert(record.user + record.detail).second
                   : window.recorded_count < kMaxRefusalsPerMinute;
  if (is_recorded_individually) {
    ++window.recorded_count;
  } else if (is_anonymous) {
    record.user = record.user_id = "";
  }
  const Result<> write_result =
      is_recorded_individually ? AddRecord(record) : CountInSummary(window, record);
  // The broker's log is on the same disk, so it is subject to the same rate limit as the audit log.
  if (!write_result && is_recorded_individually) {
    LogMessage(Format("Cannot write the audit record of a refused call: {}",
                      write_result.error().message));
  }
}

void AuditLog::Flush() {
  const MutexLock lock(mutex_);
  std::erase_if(pending_updates_, [&](const auto& entry) {
    return UpdateAuditRecord(catalog_, entry.second).has_value();
  });
  std::erase_if(refusal_windows_,
                [now = Clock::now()](const auto& entry) { return now >= entry.second.end; });
}

Result<AuditPage> AuditLog::FindRecords(AuditFilter filter) {
  Flush();
  filter.broker_started_at = started_at_;
  return FindAuditRecords(*TRY(catalog_.OpenReader()), filter);
}

}  // namespace penstock

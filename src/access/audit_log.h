#pragma once

#include <map>
#include <set>

#include "base/context.h"
#include "base/mutex.h"
#include "base/timer.h"
#include "catalog/audit.h"

namespace penstock {

// Writes the audit log, and limits the rate at which a principal can make it grow. Thread-safe.
class AuditLog {
 public:
  // Text above these sizes is truncated, and marked with its original length and SHA-256 digest.
  static constexpr size_t kMaxTextBytes = 4 << 10;
  static constexpr size_t kMaxStatementBytes = 64 << 10;
  // The hourly budget of one workspace for statement and parameter bytes beyond `kMaxTextBytes`.
  static constexpr size_t kLongTextBudgetBytes = 16 << 20;
  // The number of refusals with the same principal, connection and outcome that get their own
  // record.
  static constexpr size_t kMaxRefusalsPerMinute = 100;
  static constexpr size_t kMaxAnonymousRefusalsPerHour = 20;

  explicit AuditLog(Catalog& catalog) : catalog_(catalog) {}
  ~AuditLog() { Flush(); }

  // Commits `record` and sets `record.id`.
  Result<> AddRecord(AuditRecord& record);
  // Rewrites `record`. If the write fails, `Flush` retries it.
  void UpdateRecord(AuditRecord record);

  // Records a call that was refused before it had any effect. Above the rate limits, it is counted
  // in a summary record. A write failure is logged. `is_anonymous` means that any unauthenticated
  // client can cause the refusal.
  void AddRefusal(AuditRecord record, bool is_anonymous, Clock::time_point now = Clock::now());

  // Writes the counts of the summary records, and retries the failed updates. A timer also calls
  // this once a second.
  void Flush();

  Result<AuditPage> FindRecords(AuditFilter filter);

 private:
  struct RefusalWindow {
    Clock::time_point end;
    size_t recorded_count = 0;
    std::set<std::string> anonymous_descriptions;
    std::optional<AuditRecord> summary;
  };
  struct LongTextBudget {
    Clock::time_point end;
    size_t remaining_bytes = 0;
  };

  void TruncateLongText(std::string& text, const std::string& workspace_id);
  Result<> CountInSummary(RefusalWindow& window, const AuditRecord& refusal) REQUIRES(mutex_);

  Catalog& catalog_;
  const int64_t started_at_ = GetUnixMillis();
  Mutex budget_mutex_;
  std::map<std::string, LongTextBudget> budgets_
      GUARDED_BY(budget_mutex_);  // Keyed by workspace id.
  Mutex mutex_;
  std::map<std::string, RefusalWindow> refusal_windows_ GUARDED_BY(mutex_);
  std::map<int64_t, AuditRecord> pending_updates_ GUARDED_BY(mutex_);  // Keyed by record id.
  Timer flush_timer_{"Flushing the audit log", std::chrono::seconds(1),
                     [this](const std::stop_token& /*stop_token*/) { Flush(); }};
};

}  // namespace penstock

#include "access/audit_log.h"

#include <gtest/gtest.h>

#include "access/deferred_completion.h"
#include "catalog/catalog_test_support.h"

namespace penstock {
namespace {

class AuditLogTest : public CatalogFixture {
 protected:
  std::vector<AuditRecord> ListRecords() {
    return audit_log_.FindRecords({.limit = 1000}).value().records;
  }

  AuditLog audit_log_{catalog_};
};

TEST_F(AuditLogTest, TruncatesLongStatementsAboveWorkspaceBudget) {
  const auto add_record = [&](std::string workspace_id) {
    AuditRecord record{.workspace_id = std::move(workspace_id),
                       .statement = std::string(AuditLog::kMaxStatementBytes, 'x')};
    audit_log_.AddRecord(record).value();
    return record.statement.size();
  };
  size_t total_bytes = 0;
  while (total_bytes < AuditLog::kLongTextBudgetBytes * 11 / 10) total_bytes += add_record("ws.1");
  EXPECT_LE(add_record("ws.1"), AuditLog::kMaxTextBytes);
  EXPECT_EQ(add_record("ws.2"), AuditLog::kMaxStatementBytes);
}

TEST_F(AuditLogTest, RecordsRefusalsIndividuallyAgainInTheNextMinute) {
  const auto start_time = Clock::now();
  for (size_t index = 0; index < AuditLog::kMaxRefusalsPerMinute + 7; ++index) {
    audit_log_.AddRefusal({.outcome = "usage"}, false, start_time);
  }
  audit_log_.AddRefusal({.outcome = "usage"}, false, start_time + std::chrono::minutes(1));
  const auto records = ListRecords();
  EXPECT_EQ(records.at(0).outcome, "usage");
  EXPECT_EQ(records.at(1).call_count, 7);
}

TEST_F(AuditLogTest, SummaryKeepsPrincipalAndOmitsFieldsOfSingleCalls) {
  const AuditRecord refusal{.user = "alice",
                            .token_id = "tok_1",
                            .operation = "db",
                            .connection = "unresolved",
                            .statement = "SELECT 1",
                            .parameters = "[1]",
                            .run_id = "run1",
                            .outcome = "usage",
                            .message = "Invalid."};
  for (size_t index = 0; index <= AuditLog::kMaxRefusalsPerMinute; ++index)
    audit_log_.AddRefusal(refusal, false);
  const AuditRecord summary = ListRecords().at(0);
  EXPECT_EQ(summary.outcome, "summarized");
  EXPECT_EQ(summary.user, "alice");
  EXPECT_EQ(summary.token_id, "tok_1");
  EXPECT_EQ(summary.connection + summary.statement + summary.parameters + summary.run_id +
                summary.message,
            "");
}

TEST_F(AuditLogTest, SummarizesRepeatedAnonymousRefusals) {
  for (int index = 0; index < 5; ++index) {
    audit_log_.AddRefusal({.detail = "no token from 127.0.0.1", .outcome = "auth_failed"}, true);
  }
  const auto records = ListRecords();
  ASSERT_EQ(records.size(), 2);
  EXPECT_EQ(records.front().call_count, 4);
}

TEST_F(AuditLogTest, ReportsIncompleteRecordOfEarlierBrokerAsInterrupted) {
  for (const int64_t timestamp : {int64_t{1}, GetUnixMillis()}) {
    AuditRecord record{.timestamp = timestamp, .outcome = std::string(kInterruptedOutcome)};
    audit_log_.AddRecord(record).value();
  }
  EXPECT_EQ(ListRecords().at(0).outcome, "running");
  EXPECT_EQ(ListRecords().at(1).outcome, "interrupted");
}

TEST_F(AuditLogTest, WritesDeferredCompletionAtEndOfScope) {
  AuditRecord record{.outcome = std::string(kInterruptedOutcome)};
  audit_log_.AddRecord(record).value();
  {
    const DeferredCompletion completion(audit_log_);
    record.outcome = "ok";
    audit_log_.UpdateRecord(record);
  }
  // This bypasses `FindRecords`, which would flush.
  EXPECT_EQ(FindAuditRecords(catalog_, {}).value().records.at(0).outcome, "ok");
}

}  // namespace
}  // namespace penstock

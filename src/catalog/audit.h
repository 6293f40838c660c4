#pragma once

#include "catalog/catalog.h"

namespace penstock {

// The stored `outcome` of a call that has started and not completed.
inline constexpr std::string_view kInterruptedOutcome = "interrupted";

struct AuditRecord {
  int64_t id = 0;
  int64_t timestamp = 0;
  std::string user;
  std::string user_id;
  std::string owner_id;  // The id of the workspace's owner at the time of the call.
  std::string token_id;
  std::string transport;
  std::string workspace_id;
  std::string workspace;
  std::string operation;
  std::string connection;
  std::string connection_id;
  std::string detail;  // The query file, the statement, the command or the path.
  std::string statement;
  std::string parameters;  // JSON text.
  std::string run_id;
  std::optional<int64_t> row_count;
  std::string outcome;  // "ok" or the error's code.
  std::string message;
  double duration_ms = 0;
  int64_t call_count = 1;  // Above 1 only in a summary of refusals.
};

// An empty string field matches every record.
struct AuditFilter {
  std::string workspace;   // An id, or the name at the time of the call.
  std::string user;        // An id, or the name at the time of the call.
  std::string connection;  // An id, or the name at the time of the call.
  std::string visible_to;  // Matches the record's `user_id` or `owner_id`.
  std::string token_id;
  std::string run_id;
  std::string operation;
  std::string outcome;  // "failed" matches every outcome except "ok" and "running".
  int64_t since = 0;
  int64_t before_id = INT64_MAX;
  int64_t limit = 50;
  // An incomplete record that started at or after this time is reported with the outcome "running".
  int64_t broker_started_at = INT64_MAX;
};

struct AuditPage {
  static constexpr size_t kMaxTextBytes = 16 << 20;

  std::vector<AuditRecord> records;  // Newest first, up to `limit` and `kMaxTextBytes`.
  bool has_more = false;
};

// Inserts `record` and sets `record.id`.
Result<> AddAuditRecord(Catalog& catalog, AuditRecord& record);
// Updates the fields that can change during a call: `detail`, `run_id`, `row_count`, `outcome`,
// `message`, `duration_ms` and `call_count`.
Result<> UpdateAuditRecord(Catalog& catalog, const AuditRecord& record);
Result<AuditPage> FindAuditRecords(Catalog& catalog, const AuditFilter& filter);
Result<> DeleteAuditRecordsBefore(Catalog& catalog, int64_t cutoff_time);

}  // namespace penstock

#include "catalog/audit.h"

namespace penstock {
namespace {

SqlValue ToSqlValue(std::optional<int64_t> value) { return value ? SqlValue(*value) : nullptr; }

AuditRecord ReadAuditRecord(const Row& row) {
  return {.id = row.GetInteger(0),
          .timestamp = row.GetInteger(1),
          .user = row.GetText(2),
          .user_id = row.GetText(3),
          .owner_id = row.GetText(4),
          .token_id = row.GetText(5),
          .transport = row.GetText(6),
          .workspace_id = row.GetText(7),
          .workspace = row.GetText(8),
          .operation = row.GetText(9),
          .connection = row.GetText(10),
          .connection_id = row.GetText(11),
          .detail = row.GetText(12),
          .statement = row.GetText(13),
          .parameters = row.GetText(14),
          .run_id = row.GetText(15),
          .row_count = row.IsNull(16) ? std::nullopt : std::optional(row.GetInteger(16)),
          .outcome = row.GetText(17),
          .message = row.GetText(18),
          .duration_ms = row.GetDouble(19),
          .call_count = row.GetInteger(20)};
}

}  // namespace

Result<> AddAuditRecord(Catalog& catalog, AuditRecord& record) {
  record.id = TRY(catalog.InsertRow(
      "INSERT INTO audit (at, user, user_id, owner_id, token_id, door, workspace_id, workspace, "
      "operation, connection, connection_id, detail, statement, parameters, run_id, row_count, "
      "outcome, message, duration_ms, call_count) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
      {record.timestamp, record.user,       record.user_id,       record.owner_id,
       record.token_id,  record.transport,  record.workspace_id,  record.workspace,
       record.operation, record.connection, record.connection_id, record.detail,
       record.statement, record.parameters, record.run_id,        ToSqlValue(record.row_count),
       record.outcome,   record.message,    record.duration_ms,   record.call_count}));
  return {};
}

Result<> UpdateAuditRecord(Catalog& catalog, const AuditRecord& record) {
  return catalog.Execute(
      "UPDATE audit SET detail = ?, run_id = ?, row_count = ?, outcome = ?, message = ?, "
      "duration_ms = ?, call_count = ? WHERE id = ?",
      {record.detail, record.run_id, ToSqlValue(record.row_count), record.outcome, record.message,
       record.duration_ms, record.call_count, record.id});
}

Result<AuditPage> FindAuditRecords(Catalog& catalog, const AuditFilter& filter) {
  AuditPage page;
  size_t text_bytes = 0;
  const auto add_record = [&](const Row& row) {
    page.has_more =
        std::ssize(page.records) == filter.limit || text_bytes > AuditPage::kMaxTextBytes;
    if (page.has_more) return;
    const AuditRecord& record = page.records.emplace_back(ReadAuditRecord(row));
    text_bytes += record.statement.size() + record.parameters.size();
  };
  TRY(catalog.ForEachRow(
      "SELECT id, at, user, user_id, owner_id, token_id, door, workspace_id, workspace, operation, "
      "connection, connection_id, detail, statement, parameters, run_id, row_count, "
      "iif(outcome = 'interrupted' AND at >= ?12, 'running', outcome) AS state, message, "
      "duration_ms, call_count FROM audit WHERE id < ?7 AND at >= ?6 "
      "AND ?1 IN ('', workspace_id, workspace) AND ?2 IN ('', user, user_id) "
      "AND ?3 COLLATE NOCASE IN ('', connection, connection_id) AND ?4 IN ('', operation) "
      "AND (?5 IN ('', state) OR ?5 = 'failed' AND state NOT IN ('ok', 'running')) "
      "AND ?9 IN ('', user_id, owner_id) AND ?10 IN ('', token_id) AND ?11 IN ('', run_id) "
      "ORDER BY id DESC LIMIT ?8",
      {filter.workspace, filter.user, filter.connection, filter.operation, filter.outcome,
       filter.since, filter.before_id, filter.limit + 1, filter.visible_to, filter.token_id,
       filter.run_id, filter.broker_started_at},
      add_record));
  return page;
}

Result<> DeleteAuditRecordsBefore(Catalog& catalog, int64_t cutoff_time) {
  return catalog.Execute("DELETE FROM audit WHERE at < ?", {cutoff_time});
}

}  // namespace penstock

#include "services/diagnostics/audit_search.h"

#include <cmath>

#include "access/workspace_ownership.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {

namespace {

constexpr int64_t kMillisecondsPerHour = 3'600'000;

api::AuditRecordInfo DescribeRecord(AuditRecord record) {
  return {.id = record.id,
          .timestamp = FormatIsoTime(record.timestamp),
          .user = std::move(record.user),
          .user_id = std::move(record.user_id),
          .token_id = std::move(record.token_id),
          .transport = std::move(record.transport),
          .workspace = std::move(record.workspace),
          .operation = std::move(record.operation),
          .connection = std::move(record.connection),
          .connection_id = std::move(record.connection_id),
          .detail = std::move(record.detail),
          .statement = std::move(record.statement),
          .parameters = std::move(record.parameters),
          .run_id = std::move(record.run_id),
          .row_count = record.row_count,
          .outcome = std::move(record.outcome),
          .message = std::move(record.message),
          .duration_ms = std::round(record.duration_ms * 10) / 10,
          .call_count = record.call_count};
}

}  // namespace

Result<api::AuditResponse> SearchAuditLog(Catalog& catalog, AuditLog& audit_log,
                                          const Principal& caller,
                                          const api::AuditRequest& request) {
  AuditFilter filter{.user = request.user,
                     .connection = request.connection,
                     .token_id = request.token,
                     .run_id = request.run,
                     .operation = request.operation,
                     .outcome = request.outcome,
                     .before_id = request.before.value_or(INT64_MAX),
                     .limit = request.limit};
  if (request.hours) filter.since = GetUnixMillis() - *request.hours * kMillisecondsPerHour;
  const User& user = caller.user;
  std::optional<Error> workspace_error;
  if (request.workspace) {
    if (request.workspace->empty())
      return MakeError(code::kUsage, "`workspace` must not be empty.");
    const auto workspace = GetOwnedWorkspace(catalog, caller, *request.workspace);
    if (!workspace && !user.is_admin) return std::unexpected(workspace.error());
    // Audit records outlive their workspace, so an admin can filter by a removed workspace's name.
    filter.workspace = workspace ? workspace->id : *request.workspace;
    if (!workspace) workspace_error = workspace.error();
  }
  if (!user.is_admin) {
    if (!filter.user.empty() && filter.user != user.name && filter.user != user.id) {
      return MakeError(code::kForbidden, "Only an admin may see another user's records.");
    }
    filter.visible_to = user.id;
  }

  AuditPage page = TRY(audit_log.FindRecords(filter));
  if (workspace_error && page.records.empty()) return std::unexpected(*std::move(workspace_error));
  api::AuditResponse response{.count = page.records.size(), .truncated = page.has_more};
  for (AuditRecord& record : page.records)
    response.records.push_back(DescribeRecord(std::move(record)));
  if (page.has_more) {
    response.next_before = response.records.back().id;
    response.next_actions = {Format("Add --before {} for older records.", *response.next_before)};
  }
  return response;
}

}  // namespace penstock

#include "catalog/runs.h"

#include "base/format.h"
#include "base/text.h"
#include "catalog/usage.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

constexpr std::string_view kColumnList =
    "id, workspace_id, started_at, duration_ms, user, door, operation, connection, query_file, "
    "outcome, message, relation_name, row_count, fingerprint, columns, warnings, lineage, "
    "arguments, text, connection_id, text_digest";

constexpr int64_t kMaxHistoryRuns = 100'000;
// Limits how long one `AddRun` locks the catalog when a workspace is far above its limits.
constexpr int kMaxEvictionsPerRun = 10'000;
constexpr size_t kMaxArgumentBytes = 1 << 20;
constexpr size_t kMaxTextBytes = 4 << 20;
constexpr size_t kTruncatedTextBytes = 1024;
// A run of up to this size may always replace another, so that `refresh` works at the limit.
constexpr int64_t kSmallRunBytes = 8 << 10;

int64_t ReadInteger(const Row& row) { return row.GetInteger(0); }

Json ReadJsonColumn(const Row& row, int column) {
  return ParseJson(row.GetText(column), LongNumberMode::kKeepRaw).value_or(Json());
}

Json ConvertLineageToJson(const Lineage& lineage) {
  Json inputs = Json::array();
  for (const RunInput& input : lineage.inputs) {
    inputs.push_back({{"kind", input.kind}, {"name", input.name}, {"version", input.version}});
  }
  return {{"inputs", std::move(inputs)}, {"gaps", lineage.gaps}};
}

Lineage ReadLineage(const Json& document) {
  Lineage lineage{.gaps = GetStrings(document, "gaps")};
  for (const Json& input : GetMember(document, "inputs")) {
    lineage.inputs.push_back(
        {GetString(input, "kind"), GetString(input, "name"), GetString(input, "version")});
  }
  return lineage;
}

Run ReadRun(const Row& row) {
  return {.id = row.GetText(0),
          .workspace_id = row.GetText(1),
          .started_at = row.GetInteger(2),
          .duration_ms = row.GetDouble(3),
          .user = row.GetText(4),
          .transport = row.GetText(5),
          .operation = row.GetText(6),
          .connection = row.GetText(7),
          .query_file = row.GetText(8),
          .outcome = row.GetText(9),
          .message = row.GetText(10),
          .relation_name = row.GetText(11),
          .row_count = row.GetInteger(12),
          .fingerprint = row.GetText(13),
          .columns = ReadJsonColumn(row, 14),
          .warnings = GetStrings({{"all", ReadJsonColumn(row, 15)}}, "all"),
          .lineage = ReadLineage(ReadJsonColumn(row, 16)),
          .arguments = ReadJsonColumn(row, 17),
          .text = row.GetText(18),
          .inline_rows = row.GetText(21),
          .connection_id = row.GetText(19),
          .text_digest = row.GetText(20)};
}

// If `truncates_text` is true, only a prefix of `run.text` is stored. The statement has no
// RETURNING clause, for which SQLite would create a temporary table on each call.
Result<> InsertRun(Catalog& catalog, const Run& run, bool is_pinned, bool truncates_text) {
  const std::string arguments = SerializeJson(run.arguments);
  return catalog.Execute(
      Format("INSERT INTO runs ({}, kept_rows, kind) "
             "VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
             kColumnList),
      {run.id,
       run.workspace_id,
       run.started_at,
       run.duration_ms,
       run.user,
       run.transport,
       run.operation,
       run.connection,
       run.query_file,
       run.outcome,
       run.message,
       run.relation_name,
       run.row_count,
       run.fingerprint,
       SerializeJson(run.columns),
       SerializeJson(run.warnings),
       SerializeJson(ConvertLineageToJson(run.lineage)),
       arguments.size() > kMaxArgumentBytes ? "null" : std::string_view(arguments),
       truncates_text ? TruncateUtf8(run.text, kTruncatedTextBytes) : std::string_view(run.text),
       run.connection_id,
       truncates_text ? GetTextDigest(run) : run.text_digest,
       run.inline_rows,
       is_pinned ? "pinned" : "history"});
}

// Pinned runs are never evicted, because lineage and `refresh` read them. Above the workspace's
// limit the text of `run` is truncated, and above twice the limit `run` is rejected.
Result<> InsertPinnedRun(Catalog& catalog, const Run& run) {
  const CatalogUsage usage = TRY(GetCatalogUsage(catalog, run.workspace_id, "pinned"));
  const auto replaced_bytes =
      TRY(catalog.QueryOne("SELECT size_bytes FROM relations JOIN runs ON id = run_id "
                           "WHERE relations.workspace_id = ? AND name = ?",
                           {run.workspace_id, run.relation_name}, ReadInteger));
  const int64_t other_bytes = usage.byte_count - replaced_bytes.value_or(0);
  const bool truncates_text = run.text.size() > kTruncatedTextBytes &&
                              std::cmp_greater(other_bytes + run.text.size(), usage.max_bytes);
  TRY(InsertRun(catalog, run, /*is_pinned=*/true, truncates_text));
  const int64_t size_bytes =
      TRY(catalog.QueryOne("SELECT size_bytes FROM runs WHERE id = ?", {run.id}, ReadInteger))
          .value_or(0);
  if (other_bytes + size_bytes <= 2 * usage.max_bytes ||
      (replaced_bytes && size_bytes <= std::max(*replaced_bytes, kSmallRunBytes))) {
    return {};
  }
  if (run.relation_name.empty()) {
    // The run's tables already exist. The run is unpinned, and their lineage reports a gap.
    return catalog.Execute(
        "UPDATE user_objects SET run_id = '' WHERE run_id = ? AND kind = 'table'", {run.id});
  }
  return MakeError(
      code::kLimitExceeded,
      Format("The query texts, parameters and column lists of this workspace's relations "
             "and tables would require {}; the limit is {}.",
             FormatByteSize(other_bytes + size_bytes), FormatByteSize(2 * usage.max_bytes)),
      {"Drop relations with `connection drop RELATION`, or reuse one name with --as."});
}

// Deletes the oldest history runs, except `new_run`, until the workspace is within its limits.
Result<> EvictHistory(Catalog& catalog, const Run& new_run) {
  CatalogUsage usage = TRY(GetCatalogUsage(catalog, new_run.workspace_id, "history"));
  for (int evicted_count = 0; evicted_count < kMaxEvictionsPerRun; ++evicted_count) {
    if (usage.row_count - evicted_count <= kMaxHistoryRuns && usage.byte_count <= usage.max_bytes)
      break;
    const auto freed_bytes = TRY(catalog.QueryOne(
        "DELETE FROM runs WHERE rowid = (SELECT rowid FROM runs WHERE workspace_id = ? AND "
        "kind = 'history' AND id <> ? ORDER BY started_at LIMIT 1) RETURNING size_bytes",
        {new_run.workspace_id, new_run.id}, ReadInteger));
    if (!freed_bytes) break;
    usage.byte_count -= *freed_bytes;
  }
  return {};
}

}  // namespace

std::string ComputeTextDigest(std::string_view text) { return EncodeHex(ComputeSha256(text)); }

std::string GetTextDigest(const Run& run) {
  return run.text_digest.empty() ? ComputeTextDigest(run.text) : run.text_digest;
}

Result<> AddRun(Catalog& catalog, const Run& run) {
  if (!run.relation_name.empty() ||
      TRY(catalog.QueryOne("SELECT 1 FROM user_objects WHERE run_id = ? AND kind = 'table' LIMIT 1",
                           {run.id}, ReadInteger))) {
    TRY(InsertPinnedRun(catalog, run));
  } else {
    TRY(InsertRun(catalog, run, /*is_pinned=*/false, run.text.size() > kMaxTextBytes));
  }
  return EvictHistory(catalog, run);
}

Result<std::optional<Run>> FindRun(Catalog& catalog, std::string_view id) {
  catalog.FlushDeferredWrites();
  return catalog.QueryOne(Format("SELECT {}, kept_rows FROM runs WHERE id = ?", kColumnList), {id},
                          ReadRun);
}

Result<std::vector<Run>> FindRuns(Catalog& catalog, const RunFilter& filter) {
  catalog.FlushDeferredWrites();
  // The workspace condition is a plain equality where possible, so that the index supplies the
  // order.
  return catalog.QueryAll(
      Format("SELECT {}, '' FROM runs WHERE {} AND (?2 = '' OR connection = ?2 COLLATE NOCASE) "
             "AND (?3 = '' OR relation_name = ?3 COLLATE NOCASE) AND ?4 IN ('', operation) "
             "AND (?5 IN ('', outcome) OR ?5 = 'failed' AND outcome <> 'ok') "
             "AND (?6 = '' OR (started_at, rowid) < "
             "(SELECT started_at, rowid FROM runs WHERE id = ?6)) "
             "ORDER BY started_at DESC, rowid DESC LIMIT ?7",
             kColumnList, filter.workspace_id.empty() ? "?1 = ''" : "workspace_id = ?1"),
      {filter.workspace_id, filter.connection, filter.relation_name, filter.operation,
       filter.outcome, filter.before_id, filter.limit},
      ReadRun);
}

Result<> DeleteRunsBefore(Catalog& catalog, int64_t cutoff_time) {
  return catalog.Execute(
      "DELETE FROM runs WHERE workspace_id IN (SELECT id FROM workspaces) AND started_at < ? AND "
      "kind = 'history'",
      {cutoff_time});
}

Result<std::vector<std::string>> ListUnresolvedRunIds(Catalog& catalog) {
  return catalog.QueryAll("SELECT id FROM runs WHERE connection_id IS NULL", {},
                          ReadFirstColumnText);
}

Result<> SetRunConnectionId(Catalog& catalog, std::string_view run_id,
                            std::string_view connection_id) {
  return catalog.Execute("UPDATE runs SET connection_id = ? WHERE id = ?", {connection_id, run_id});
}

}  // namespace penstock

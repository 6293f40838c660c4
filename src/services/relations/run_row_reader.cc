#include "services/relations/run_row_reader.h"

#include <ranges>

#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "columnar/json_encoder.h"
#include "results/table_buffer.h"
#include "services/lineage/run_history.h"

namespace penstock {
namespace {

constexpr size_t kMaxPageBytes = 8 << 20;
constexpr std::chrono::minutes kQueryTimeout(1);

Result<api::RunRowPage> ReadInlineRows(const Run& run, const api::RunRowsRequest& request) {
  Json rows = TRY(ParseJson(run.inline_rows, LongNumberMode::kKeepRaw));
  api::RunRowPage page{.rows = Json::array(), .total = std::ssize(rows)};
  for (Json& row : rows | std::views::drop(request.offset) | std::views::take(request.limit)) {
    page.rows.push_back(std::move(row));
  }
  return page;
}

Result<bool> HasCurrentRelation(Catalog& catalog, const Run& run) {
  const auto relation = TRY(FindRelation(catalog, run.workspace_id, run.relation_name));
  return relation && relation->run_id == run.id;
}

}  // namespace

Result<std::optional<api::RunRowPage>> RunRowReader::ReadPage(const Workspace& workspace,
                                                              const api::RunRowsRequest& request,
                                                              const Context& context) const {
  const Run run = TRY(RequireRun(catalog_, workspace, request.run_id));
  if (!run.inline_rows.empty()) return TRY(ReadInlineRows(run, request));
  if (!TRY(HasCurrentRelation(catalog_, run))) return std::nullopt;

  const DuckdbQuery query{
      .sql = Format("SELECT * FROM {} LIMIT {} OFFSET {}", QuoteByDoubling(run.relation_name, '"'),
                    request.limit, request.offset),
      .select_only = true};
  TableBuffer table;
  TRY(duckdb_.ExecuteQuery(workspace, query, table, context.WithTimeout(kQueryTimeout)));
  // A re-run may have replaced the relation during the query.
  if (!TRY(HasCurrentRelation(catalog_, run))) return std::nullopt;

  const ResultSchema schema = TRY(table.FinalizeSchema());
  RecordEncoder encoder(schema.names, request.limit, kMaxPageBytes);
  for (const Batch& batch : table.batches()) encoder.Add(batch);
  const bool is_truncated = encoder.is_byte_limit_reached();
  return api::RunRowPage{.rows = MakeRawJson(std::move(encoder).Finish()),
                         .total = run.row_count,
                         .truncated = is_truncated};
}

}  // namespace penstock

#include "services/query/query_response.h"

#include "api/codec.h"
#include "base/format.h"
#include "services/files/spill_cache.h"
#include "services/lineage/run_history.h"

namespace penstock {
namespace {

constexpr PreviewLimits kDefaultQueryPreview{.max_rows = 10, .max_bytes = 4 << 10};
constexpr PreviewLimits kDefaultDataQueryPreview{.max_rows = 1000, .max_bytes = kDefaultReplyBytes};

// A negative `row_count` selects all rows.
PreviewLimits MakeExplicitLimits(int64_t row_count) {
  return {.max_rows = row_count < 0 ? SIZE_MAX : static_cast<size_t>(row_count),
          .max_bytes = kMaxInlineResultBytes};
}

api::ResultIdentity MakeResultIdentity(const MaterializedResult& result) {
  const Run& run = result.run;
  return {.connection = run.connection,
          .run_id = run.id,
          .query_file = run.query_file.empty() ? std::nullopt : std::optional(run.query_file),
          .relation_name = result.relation.name,
          .row_count = run.row_count};
}

std::string FormatExpiry(const Relation& relation) {
  if (!relation.expires) return "";
  return Format("after {} days unused; name it with --as to keep it", kUnusedRelationTtl.count());
}

std::optional<api::RowTruncation> DescribeTruncation(const EncodedRows& rows, const Run& run) {
  if (!rows.is_byte_limit_reached) return std::nullopt;
  return api::RowTruncation{.returned_rows = rows.row_count, .row_count = run.row_count};
}

// Removes trailing records until `rows.json` has at most `max_bytes`, or is the empty array. It
// finds the record boundaries by nesting depth, which is much cheaper than parsing.
void TruncateRows(EncodedRows& rows, size_t max_bytes) {
  std::string& json = rows.json;
  if (json.size() <= max_bytes) return;
  size_t records_end = 1;
  rows.row_count = 0;
  int depth = 0;
  bool is_in_string = false;
  // The last byte of `max_bytes` is reserved for the closing bracket.
  for (size_t i = 1; i + 1 < max_bytes; ++i) {
    const char c = json[i];
    if (c == '"') {
      is_in_string = !is_in_string;
    } else if (is_in_string) {
      if (c == '\\') ++i;
    } else if (c == '{') {
      ++depth;
    } else if (c == '}' && --depth == 0) {
      records_end = i + 1;
      ++rows.row_count;
    }
  }
  json.resize(records_end);
  json += ']';
}

}  // namespace

PreviewLimits GetPreviewLimits(const api::ResultOptions& options) {
  return options.sample_rows ? MakeExplicitLimits(*options.sample_rows) : kDefaultQueryPreview;
}

api::QueryResponse BuildQueryResponse(MaterializedResult result) {
  Run& run = result.run;
  api::QueryResponse response{.result = MakeResultIdentity(result),
                              .rows = run.row_count,
                              .column_count = run.columns.size(),
                              .columns = ListRunColumns(run),
                              .execution_time = result.elapsed_seconds,
                              .is_reused = result.reused_age_seconds.has_value(),
                              .age_seconds = result.reused_age_seconds,
                              .preview = std::move(result.preview.json),
                              .preview_truncated = DescribeTruncation(result.preview, run),
                              .source_fields = std::move(result.source_fields),
                              .expires = FormatExpiry(result.relation),
                              .warnings = std::move(run.warnings)};
  size_t returned_row_count = result.preview.row_count;
  if (result.all_rows) {
    returned_row_count = std::max(returned_row_count, result.all_rows->row_count);
    response.data_truncated = DescribeTruncation(*result.all_rows, run);
    response.data = std::move(result.all_rows->json);
  }
  if (std::cmp_less(returned_row_count, run.row_count)) {
    response.next_actions = {
        Format("Every row is in {}: query it with `connection query DUCKDB --file F`.",
               result.relation.name)};
  }
  return response;
}

PreviewLimits GetPreviewLimits(const api::DataQueryRequest& request) {
  return request.max_rows ? MakeExplicitLimits(*request.max_rows) : kDefaultDataQueryPreview;
}

api::DataQueryResponse BuildDataQueryResponse(MaterializedResult result,
                                              const api::DataQueryRequest& request) {
  Run& run = result.run;
  api::DataQueryResponse response{.header = {.result = MakeResultIdentity(result),
                                             .column_count = run.columns.size(),
                                             .columns = ListRunColumns(run),
                                             .execution_time = result.elapsed_seconds,
                                             .source_fields = std::move(result.source_fields),
                                             .expires = FormatExpiry(result.relation),
                                             .warnings = std::move(run.warnings)}};
  if (!request.max_rows) {
    const size_t header_bytes = api::Serialize(response.header).size();
    TruncateRows(result.preview, kDefaultReplyBytes - std::min(header_bytes, kDefaultReplyBytes));
  }
  response.returned_rows = result.preview.row_count;
  response.truncated = std::cmp_less(result.preview.row_count, run.row_count);
  response.rows = MakeRawJson(result.preview.json);
  if (response.truncated) {
    response.next_actions = {Format("Raise max_rows, or query {} in DUCKDB, which has every row.",
                                    result.relation.name)};
  }
  return response;
}

}  // namespace penstock

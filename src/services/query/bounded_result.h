#pragma once

#include "api/query/db.h"
#include "catalog/runs.h"
#include "catalog/workspaces.h"
#include "results/table_buffer.h"

namespace penstock {

// Buffers the rows of a `db` request, and fits them in a response for a model.
class BoundedResult {
 public:
  BoundedResult(size_t max_rows, size_t max_reply_bytes);

  // The extra row shows whether the result exceeds `max_rows`.
  size_t GetFetchLimit() const { return max_rows_ + 1; }
  BatchSink& sink() { return table_; }

  // Call this after the last row. Sets `row_count`, `columns` and `inline_rows` in `run`, and adds
  // to its `warnings`. If the response omits or truncates any of the first `max_rows` rows, writes
  // them to a CSV file in the spill cache of `workspace`.
  Result<api::DbResponse> BuildResponse(const Workspace& workspace, Run& run);

 private:
  void ForEachRow(const auto& visit_row);
  Result<std::string> WriteSpillFile(const Workspace& workspace, std::string_view run_id,
                                     const ResultSchema& schema);

  const size_t max_rows_;
  const size_t max_reply_bytes_;
  TableBuffer table_;
};

}  // namespace penstock

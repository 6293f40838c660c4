#include "api/relations/runs_rows.h"

#include "dispatch/request_context.h"
#include "services/relations/run_row_reader.h"

namespace penstock::handlers {

Result<api::RunRowsResponse> HandleRunsRows(RequestContext& call,
                                            const api::RunRowsRequest& request,
                                            const RunRowReader& reader) {
  auto page = TRY(reader.ReadPage(call.workspace(), request, call.context));
  return api::RunRowsResponse{.stored = page.has_value(), .page = std::move(page)};
}

}  // namespace penstock::handlers

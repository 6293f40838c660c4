#pragma once

#include "api/operation.h"
#include "api/relations/types.h"

namespace penstock::api {

struct RunRowsRequest {
  std::string run_id;
  int64_t offset = 0;
  int64_t limit = 50;
};
API_SCHEMA(RunRowsRequest, FIELD(run_id, .required = true),
           FIELD(offset, .min = 0, .max = int64_t{1} << 53),
           FIELD(limit, .min = 1, .max = kMaxHistoryPageSize));

struct RunRowPage {
  Json rows;  // An array of records.
  int64_t total = 0;
  std::optional<bool> truncated;  // Set for a relation: whether a byte limit excluded rows.
};
API_SCHEMA(RunRowPage, FIELD(rows), FIELD(total), FIELD(truncated));

struct RunRowsResponse {
  bool stored = false;             // False if the run failed, or its relation no longer exists.
  std::optional<RunRowPage> page;  // Set if `stored`.
};
API_SCHEMA(RunRowsResponse, FIELD(stored), FIELD(page, .flatten = true));

// Returns one page of a run's rows, for the console.
inline constexpr Operation<RunRowsRequest, RunRowsResponse> kRunsRows{{
    .name = "runs.rows",
    .is_audited = false,
}};

}  // namespace penstock::api

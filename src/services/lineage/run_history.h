#pragma once

#include "access/principal.h"
#include "api/relations/runs.h"
#include "catalog/runs.h"

// Records and reads the history of a workspace's runs.
namespace penstock {

std::string GenerateRunId();

// Returns a run of the agent `caller` that starts now. For a run without a relation, set `text`,
// `columns`, `row_count` and `inline_rows`, then pass it to `RecordRun`.
Run BeginRun(const Principal& caller, std::string run_id, std::string_view operation,
             std::string_view connection);

// Sets the duration of `run`, and its outcome if `failure` is not null. The catalog write is
// deferred, so the response does not wait for it.
void RecordRun(Catalog& catalog, Run run, const Error* failure = nullptr);

// Fails with `not_found` if the run does not exist or belongs to another workspace.
Result<Run> RequireRun(Catalog& catalog, const Workspace& workspace, std::string_view run_id);

std::vector<api::ResultColumn> ListRunColumns(const Run& run);

api::RunDetails DescribeRun(const Run& run);

// Returns the newest runs that match `request`, each with a truncated `text`.
Result<api::RunPage> ListRunPage(Catalog& catalog, const Workspace& workspace,
                                 const api::RunsRequest& request);

}  // namespace penstock

#pragma once

#include <functional>

#include "api/relations/refresh.h"
#include "services/lineage/refresh_plan.h"

namespace penstock {

// Re-runs one step. Called concurrently for independent source queries.
using RefreshStepRunner = std::function<Result<api::QueryResponse>(const RefreshStep& step)>;

// Re-runs the steps that produce the relation `name`, and skips those that depend on a failed step.
// Fails with `refresh_failed` and a report of every step if any step fails.
Result<api::RefreshResponse> RefreshRelation(Catalog& catalog, const Workspace& workspace,
                                             std::string_view name,
                                             const RefreshStepRunner& run_step,
                                             const Context& context);

}  // namespace penstock

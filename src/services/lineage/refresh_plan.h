#pragma once

#include <set>

#include "api/query/query.h"
#include "services/lineage/lineage_graph.h"

namespace penstock {

// One call to re-run. A query that produced both a table and a relation is a single step.
struct RefreshStep {
  std::string key;  // Identifies the call across plans.
  Run run;          // The latest run of the call.
  std::string name;
  std::set<std::string> dependencies;  // The keys of other steps.
  bool produces_relation = false;

  // Returns true if the step queries a connection other than DUCKDB.
  bool IsSource() const;
};

// Returns the steps that refresh `root`, in topological order: each step follows its dependencies.
// Fails with `lineage_incomplete` if `root` or one of its transitive inputs has a gap.
Result<std::vector<RefreshStep>> BuildRefreshPlan(const LineageNode& root);

// Returns the request that repeats `step` without a preview. If set, `timeout` replaces the
// recorded timeout.
Result<api::QueryRequest> BuildRerunRequest(const RefreshStep& step,
                                            std::optional<api::Duration> timeout);

}  // namespace penstock

#include "services/lineage/refresher.h"

#include <algorithm>

#include "api/codec.h"
#include "base/format.h"
#include "base/text.h"
#include "catalog/connections.h"
#include "services/lineage/relation_lookup.h"
#include "storage/transfer.h"

namespace penstock {
namespace {

constexpr std::string_view kRefreshFailed = "refresh_failed";
constexpr size_t kMaxParallelSteps = 8;
constexpr int kMaxRounds = 10;

// The state of one `RefreshRelation` call.
class Refresher {
 public:
  Refresher(Catalog& catalog, const Workspace& workspace, const RefreshStepRunner& run_step,
            const Context& context)
      : catalog_(catalog), workspace_(workspace), run_step_(run_step), context_(context) {}

  // An edited query file may have new inputs, which are recorded only when it runs. The plan is
  // therefore rebuilt until it has no pending step.
  Result<api::RefreshResponse> Refresh(const std::string& relation_name) && {
    const auto start_time = Clock::now();
    for (int round = 0; failure_messages_.empty(); ++round) {
      const size_t previous_report_count = reports_.size();
      TRY(RunPlan(TRY(BuildPlan(relation_name))));
      if (reports_.size() == previous_report_count) break;
      if (round == kMaxRounds) {
        return MakeError(kRefreshFailed,
                         Format("The lineage of {} was still changing after {} rounds.",
                                relation_name, kMaxRounds));
      }
    }
    TRY(context_.CheckActive());
    if (!failure_messages_.empty()) return MakeFailure(relation_name);

    const Relation relation = TRY(RequireRelation(catalog_, workspace_, relation_name));
    const auto run = TRY(FindRun(catalog_, relation.run_id));
    return api::RefreshResponse{.relation_name = relation.name,
                                .run_id = relation.run_id,
                                .row_count = run ? run->row_count : 0,
                                .execution_time = GetElapsedSeconds(start_time),
                                .steps = std::move(reports_),
                                .warnings = std::move(warnings_)};
  }

 private:
  Result<std::vector<RefreshStep>> BuildPlan(std::string_view relation_name) const {
    LineageGraph graph = TRY(LineageGraph::Open(catalog_, workspace_, context_));
    return BuildRefreshPlan(*TRY(graph.GetRelationNode(relation_name)));
  }

  // Returns true unless `step` was reported after each of its dependencies.
  bool IsPending(const RefreshStep& step) const {
    const auto it = report_index_by_key_.find(step.key);
    return it == report_index_by_key_.end() ||
           std::ranges::any_of(step.dependencies, [&](const std::string& key) {
             return !report_index_by_key_.contains(key) ||
                    report_index_by_key_.at(key) > it->second;
           });
  }

  bool HasFailedDependency(const RefreshStep& step) const {
    return std::ranges::any_of(step.dependencies, [&](const std::string& key) {
      const auto it = report_index_by_key_.find(key);
      return it != report_index_by_key_.end() &&
             reports_[it->second].status != api::RefreshStepStatus::kRefreshed;
    });
  }

  Result<> RunPlan(const std::vector<RefreshStep>& steps) {
    TRY(RunIndependentSources(steps));
    for (const RefreshStep& step : steps) {
      TRY(context_.CheckActive());
      if (!IsPending(step)) continue;
      if (HasFailedDependency(step)) {
        AddReport(step, api::RefreshStepStatus::kSkipped);
      } else {
        RecordOutcome(step, RunStep(step));
      }
    }
    return {};
  }

  Result<> RunIndependentSources(const std::vector<RefreshStep>& steps) {
    std::vector<const RefreshStep*> sources;
    for (const RefreshStep& step : steps) {
      if (step.IsSource() && step.dependencies.empty() && IsPending(step)) sources.push_back(&step);
    }
    std::vector<Result<api::QueryResponse>> outcomes(sources.size());
    const auto run_source = [&](size_t index, size_t /*thread_index*/,
                                const Context& /*context*/) -> Result<> {
      outcomes[index] = RunStep(*sources[index]);
      return {};  // One source's failure does not stop the others.
    };
    TRY(RunInParallel(sources.size(), kMaxParallelSteps, context_, run_source));
    for (size_t i = 0; i < sources.size(); ++i) RecordOutcome(*sources[i], outcomes[i]);
    return {};
  }

  Result<api::QueryResponse> RunStep(const RefreshStep& step) const {
    if (step.IsSource() &&
        !TRY(FindAssignedConnection(catalog_, workspace_.id, step.run.connection_id))) {
      return MakeError(
          code::kUnknownConnection,
          Format("The connection that produced it was removed or unassigned. `refresh` never "
                 "uses another connection named {}; run its query with `connection query`.",
                 step.run.connection));
    }
    return run_step_(step);
  }

  api::RefreshStepReport& AddReport(const RefreshStep& step, api::RefreshStepStatus status) {
    report_index_by_key_[step.key] = reports_.size();
    return reports_.emplace_back(step.name, step.run.connection, status, step.run.query_file);
  }

  void RecordOutcome(const RefreshStep& step, const Result<api::QueryResponse>& outcome) {
    if (!outcome) {
      const Error& error = outcome.error();
      AddReport(step, api::RefreshStepStatus::kFailed).failure = {error.code, error.message};
      failure_messages_.push_back(
          Format("{} failed on {}: {}", step.name, step.run.connection, error.message));
      return;
    }
    AddReport(step, api::RefreshStepStatus::kRefreshed).result = {
        outcome->result.run_id, outcome->result.row_count, outcome->execution_time};
    for (const std::string& warning : outcome->warnings) {
      warnings_.push_back(step.name + ": " + warning);
    }
  }

  std::unexpected<Error> MakeFailure(const std::string& relation_name) const {
    auto failure =
        MakeError(kRefreshFailed,
                  Format("{} is unchanged. {}", relation_name, JoinStrings(failure_messages_, " ")),
                  {Format("Fix the error, then run `connection refresh {}` again.",
                          QuoteShellArgument(relation_name))});
    failure.error().details = api::Serialize(api::RefreshFailureDetails{relation_name, reports_});
    return failure;
  }

  Catalog& catalog_;
  const Workspace& workspace_;
  const RefreshStepRunner& run_step_;
  const Context& context_;
  std::vector<api::RefreshStepReport> reports_;        // In completion order.
  std::map<std::string, size_t> report_index_by_key_;  // The latest report of each step.
  std::vector<std::string> warnings_;
  std::vector<std::string> failure_messages_;
};

}  // namespace

Result<api::RefreshResponse> RefreshRelation(Catalog& catalog, const Workspace& workspace,
                                             std::string_view name,
                                             const RefreshStepRunner& run_step,
                                             const Context& context) {
  const Relation relation = TRY(RequireRelation(catalog, workspace, name));
  return Refresher(catalog, workspace, run_step, context).Refresh(relation.name);
}

}  // namespace penstock

#include "services/lineage/refresh_plan.h"

#include "access/authorization.h"
#include "api/codec.h"
#include "api/relations/refresh.h"
#include "base/format.h"
#include "base/text.h"

namespace penstock {
namespace {

constexpr std::string_view kLineageIncomplete = "lineage_incomplete";

std::string MakeStepKey(const Run& run) {
  Json arguments = run.arguments;
  arguments.erase("timeout");
  arguments.erase("name");
  arguments.erase("file");
  return SerializeJson(
      {run.operation, run.connection_id, run.query_file, run.relation_name, arguments});
}

// A table with no inputs and an unchanged query file is skipped, because its rows cannot change.
bool RequiresRerun(const LineageNode& node) {
  return node.run &&
         (node.kind == "relation" || !node.inputs.empty() || !node.stale_reasons.empty());
}

Result<> CheckNoGaps(const LineageNode& root) {
  const std::vector<std::string> gaps = LineageGraph::CollectGaps(root);
  if (gaps.empty()) return {};
  auto failure = MakeError(kLineageIncomplete,
                           Format("{} cannot be refreshed because its lineage is incomplete. {}",
                                  root.name, JoinStrings(gaps, " ")),
                           {"connection lineage " + QuoteShellArgument(root.name),
                            "Run its queries manually, in order; or use literal file and table "
                            "names in them, and create each table with CREATE OR REPLACE TABLE in "
                            "one file."});
  failure.error().details = api::Serialize(api::LineageGapDetails{gaps});
  return failure;
}

}  // namespace

bool RefreshStep::IsSource() const { return !IsDuckdb(run.connection); }

Result<std::vector<RefreshStep>> BuildRefreshPlan(const LineageNode& root) {
  TRY(CheckNoGaps(root));
  std::vector<RefreshStep> steps;
  std::map<std::string, size_t> index_by_key;
  std::map<const LineageNode*, size_t> index_by_node;
  for (const LineageNode* node : LineageGraph::SortTopologically(root)) {
    if (!RequiresRerun(*node)) continue;
    const auto [entry, is_new] = index_by_key.try_emplace(MakeStepKey(*node->run), steps.size());
    const auto& [key, index] = *entry;
    if (is_new) steps.push_back({key, *node->run, node->name});
    index_by_node[node] = index;
    steps[index].produces_relation |= node->kind == "relation";
    for (const LineageNode* input : node->inputs) {
      const auto input_index = index_by_node.find(input);
      if (input_index != index_by_node.end() && input_index->second != index) {
        steps[index].dependencies.insert(steps[input_index->second].key);
      }
    }
  }
  return steps;
}

Result<api::QueryRequest> BuildRerunRequest(const RefreshStep& step,
                                            std::optional<api::Duration> timeout) {
  Json arguments = step.run.arguments;
  // Uses the connection id, because the name may now belong to another connection.
  arguments["name"] = step.IsSource() ? step.run.connection_id : step.run.connection;
  auto request = TRY(api::Decode<api::QueryRequest>(arguments));
  // A rename of the connection updates `query_file`, and not the recorded `file` argument.
  if (!step.run.query_file.empty()) request.file = step.run.query_file;
  if (step.produces_relation) request.options.refreshed_relation = step.run.relation_name;
  if (timeout) request.options.timeout = timeout;
  request.options.sample_rows = 0;
  return request;
}

}  // namespace penstock

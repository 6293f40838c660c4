#include "services/lineage/lineage_graph.h"

#include <set>

#include "base/format.h"
#include "base/text.h"
#include "catalog/relations.h"
#include "results/store.h"
#include "services/lineage/file_stamp.h"
#include "services/lineage/query_file.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr size_t kMaxDepth = 50;

// Returns the id of the run that produced the relation or table `name`: an empty string for a table
// that no single run produced, and nullopt if the object does not exist.
Result<std::optional<std::string>> FindProducerRunId(Catalog& catalog, const Workspace& workspace,
                                                     std::string_view kind, std::string_view name) {
  if (kind == "relation") {
    return TRY(FindRelation(catalog, workspace.id, name)).transform([](const Relation& relation) {
      return relation.run_id;
    });
  }
  return TRY(FindUserObject(catalog, workspace.id, name)).transform([](const UserObject& table) {
    return table.run_id;
  });
}

void CollectPostOrder(const LineageNode& node, std::set<const LineageNode*>& visited,
                      std::vector<const LineageNode*>& ordered) {
  if (!visited.insert(&node).second) return;
  for (const LineageNode* input : node.inputs) CollectPostOrder(*input, visited, ordered);
  ordered.push_back(&node);
}

}  // namespace

const std::string& LineageGraph::GetFileStamp(const std::string& pattern) {
  const auto [entry, is_new] = file_stamps_.try_emplace(pattern);
  if (is_new) entry->second = ComputeFileStamp(directory_, pattern);
  return entry->second;
}

Result<std::vector<std::string>> LineageGraph::FindChangedInputs(const Run& run) {
  std::vector<std::string> changes;
  for (const RunInput& input : run.lineage.inputs) {
    TRY(context_.CheckActive());
    const auto version =
        input.kind == "file"
            ? GetFileStamp(input.name)
            : TRY(FindProducerRunId(*catalog_, *workspace_, input.kind, input.name));
    if (version == input.version && (input.kind == "file" || !version->empty())) continue;
    const bool is_missing = !version || (input.kind == "file" && version->empty());
    changes.push_back(Format("The {} {} {}.", input.kind, input.name,
                             is_missing                 ? "no longer exists"
                             : version == input.version ? "may have changed"
                                                        : "has changed"));
  }
  return changes;
}

Result<LineageGraph> LineageGraph::Open(Catalog& catalog, const Workspace& workspace,
                                        const Context& context) {
  return LineageGraph(catalog, workspace, TRY(OpenWorkspace(workspace)), context);
}

Result<const LineageNode*> LineageGraph::GetRelationNode(std::string_view name) {
  return VisitInput({.kind = "relation", .name = std::string(name)});
}

Result<const LineageNode*> LineageGraph::VisitInput(const RunInput& input) {
  TRY(context_.CheckActive());
  const bool is_file = input.kind == "file";
  const auto [entry, is_new] =
      nodes_.try_emplace({input.kind, is_file ? input.name : ToLower(input.name)});
  LineageNode& node = entry->second;
  if (!is_new) return &node;
  node.kind = input.kind;
  node.name = input.name;
  if (is_file) return &node;
  path_.push_back(&node);
  const ScopeExit pop_path([&] { path_.pop_back(); });
  TRY(PopulateNode(node));
  return &node;
}

Result<const LineageGraph::QueryFileState*> LineageGraph::GetQueryFileState(
    const std::string& path) {
  const auto [entry, is_new] = query_files_.try_emplace(path);
  QueryFileState& state = entry->second;
  if (!is_new) return &state;
  if (const auto text = ReadQueryFile(directory_, path))
    state.text_digest = ComputeTextDigest(*text);
  if (const auto id = TRY(FindLatestRunId(*catalog_, workspace_->id, path))) {
    state.latest_run = TRY(FindRun(*catalog_, *id));
  }
  if (state.latest_run) {
    state.latest_run->text_digest = GetTextDigest(*state.latest_run);
    std::string().swap(state.latest_run->text);
  }
  return &state;
}

// An edited query file is the relation's new definition, unless it has since produced another
// relation, as a reused scratch file does. A refresh would then store unrelated rows, so it is a
// gap.
Result<> LineageGraph::CheckQueryFile(LineageNode& node) {
  const Run& run = *node.run;
  const auto& [file_digest, latest] = *TRY(GetQueryFileState(run.query_file));
  const std::string run_digest = GetTextDigest(run);
  if (file_digest == run_digest) return {};
  node.stale_reasons.push_back(
      Format("Its query file {}.", file_digest ? "has changed" : "cannot be read"));

  if (!latest || latest->text_digest == run_digest || latest->relation_name == run.relation_name) {
    return {};
  }
  const Json& params = GetMember(run.arguments, "params");
  const Json& latest_params = GetMember(latest->arguments, "params");
  const bool is_sibling = latest->connection_id == run.connection_id && params != latest_params &&
                          params.size() == latest_params.size();
  if (!is_sibling) {
    node.gaps.push_back(Format("Its query file {} has since been rewritten for {}.", run.query_file,
                               latest->relation_name));
  }
  return {};
}

Result<> LineageGraph::PopulateNode(LineageNode& node) {
  const auto producer_run_id = TRY(FindProducerRunId(*catalog_, *workspace_, node.kind, node.name));
  if (producer_run_id) node.run = TRY(FindRun(*catalog_, *producer_run_id));
  if (!node.run) {
    node.gaps = {producer_run_id
                     ? "No single query produced this table, so its sources are unknown."
                     : "It no longer exists."};
    return {};
  }
  const Run& run = *node.run;
  node.gaps = run.lineage.gaps;
  if (run.arguments.is_null()) node.gaps.emplace_back("Its parameters were too large to store.");
  node.stale_reasons = TRY(FindChangedInputs(run));
  if (!run.query_file.empty()) TRY(CheckQueryFile(node));
  if (node.kind == "relation" && !directory_.GetStatus(GetResultDirectory(run.id))) {
    node.stale_reasons.emplace_back("Its stored files are missing.");
  }
  if (path_.size() > kMaxDepth) {
    node.gaps.push_back(Format("The lineage exceeds the depth limit of {}.", kMaxDepth));
    return {};
  }
  for (const RunInput& input : run.lineage.inputs) {
    const LineageNode* input_node = TRY(VisitInput(input));
    if (std::ranges::contains(path_, input_node)) {
      node.gaps.push_back(Format("It reads {}, which depends on it (a cycle).", input_node->name));
      continue;
    }
    node.inputs.push_back(input_node);
    if (!input_node->stale_reasons.empty())
      node.stale_reasons.push_back(Format("Its input {} is stale.", input_node->name));
  }
  return {};
}

std::vector<const LineageNode*> LineageGraph::SortTopologically(const LineageNode& root) {
  std::set<const LineageNode*> visited;
  std::vector<const LineageNode*> ordered;
  CollectPostOrder(root, visited, ordered);
  return ordered;
}

std::vector<std::string> LineageGraph::CollectGaps(const LineageNode& root) {
  std::vector<std::string> gaps;
  for (const LineageNode* node : SortTopologically(root)) {
    for (const std::string& gap : node->gaps) gaps.push_back(node->name + ": " + gap);
  }
  return gaps;
}

}  // namespace penstock

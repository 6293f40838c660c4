#include "services/lineage/lineage_report.h"

#include <ranges>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "results/store.h"
#include "services/lineage/lineage_graph.h"
#include "services/lineage/relation_lookup.h"

namespace penstock {
namespace {

api::LineageNodeInfo MakeNodeInfo(const LineageNode& node) {
  api::LineageNodeInfo info{.name = node.name, .stale_reasons = node.stale_reasons};
  if (!node.run) return info;
  const Run& run = *node.run;
  info.producer = {.connection = run.connection,
                   .query_file = run.query_file,
                   .params = GetMember(run.arguments, "params"),
                   .run_id = run.id,
                   .updated_at = FormatIsoTime(run.started_at),
                   .age_seconds = (GetUnixMillis() - run.started_at) / 1000,
                   .stale = !node.stale_reasons.empty()};
  if (node.kind == "relation") info.producer->row_count = run.row_count;
  return info;
}

api::RelationInfo MakeRelationInfo(const Relation& relation, const LineageNode& node) {
  api::RelationInfo info{.node = MakeNodeInfo(node),
                         .bytes = relation.size_bytes,
                         .path = GetResultDirectory(relation.run_id)};
  // `node.name` has the letter case of the first query that referred to the relation.
  info.node.name = relation.name;
  if (relation.expires) {
    info.expires_at =
        FormatIsoTime(relation.used_at + std::chrono::milliseconds(kUnusedRelationTtl).count());
  }
  return info;
}

// A node in `visited` is emitted without its inputs, which keeps the tree as small as the graph.
api::LineageTree BuildTree(const LineageNode& node, std::set<const LineageNode*>& visited) {
  api::LineageTree tree{.kind = node.kind, .node = MakeNodeInfo(node), .gaps = node.gaps};
  if (visited.insert(&node).second) {
    for (const LineageNode* input : node.inputs) tree.inputs.push_back(BuildTree(*input, visited));
  } else {
    tree.repeated = !node.inputs.empty();
  }
  return tree;
}

}  // namespace

Result<api::RelationsResponse> DescribeRelations(Catalog& catalog, const Workspace& workspace,
                                                 const api::RelationsRequest& request,
                                                 const Context& context) {
  const std::vector<Relation> relations = TRY(ListRelations(catalog, workspace.id));
  LineageGraph graph = TRY(LineageGraph::Open(catalog, workspace, context));
  api::RelationsResponse response{.total = relations.size(), .quota_bytes = workspace.quota_bytes};
  for (const Relation& relation :
       relations | std::views::drop(request.offset) | std::views::take(request.limit)) {
    const LineageNode& node = *TRY(graph.GetRelationNode(relation.name));
    response.relations.push_back(MakeRelationInfo(relation, node));
  }
  response.count = response.relations.size();
  response.used_bytes = TRY(GetStoredBytes(catalog, workspace.id));
  const size_t next_offset = request.offset + response.count;
  response.truncated = next_offset < relations.size();
  if (response.truncated) {
    response.next_actions = {Format("Add --offset {} for more.", next_offset)};
  }
  return response;
}

Result<api::LineageResponse> DescribeLineage(Catalog& catalog, const Workspace& workspace,
                                             std::string_view relation_name,
                                             const Context& context) {
  const Relation relation = TRY(RequireRelation(catalog, workspace, relation_name));
  LineageGraph graph = TRY(LineageGraph::Open(catalog, workspace, context));
  const LineageNode& root = *TRY(graph.GetRelationNode(relation.name));
  std::set<const LineageNode*> visited;
  api::LineageResponse response{.relation_name = relation.name,
                                .gaps = LineageGraph::CollectGaps(root),
                                .stale = !root.stale_reasons.empty(),
                                .tree = BuildTree(root, visited)};
  response.complete = response.gaps.empty();
  if (response.complete && response.stale) {
    response.next_actions = {"connection refresh " + QuoteShellArgument(relation.name)};
  }
  return response;
}

}  // namespace penstock

#include "api/relations/relations.h"

#include "api/relations/lineage.h"
#include "api/relations/refresh.h"
#include "api/relations/runs.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/derived_command.h"
#include "cli/render.h"

namespace penstock::commands::relations {
namespace {

std::string FormatAge(int64_t seconds) {
  if (seconds < 120) return Format("{}s", seconds);
  if (seconds < 2 * 3600) return Format("{}m", seconds / 60);
  return seconds < 2 * 86400 ? Format("{}h", seconds / 3600) : Format("{}d", seconds / 86400);
}

Json BuildRelationRow(const api::RelationInfo& relation) {
  const api::ProducerInfo producer = relation.node.producer.value_or(api::ProducerInfo());
  Json row = api::Encode(relation.node);
  row["rows"] = producer.row_count.value_or(0);
  row["size"] = FormatByteSize(relation.bytes);
  row["age"] = FormatAge(producer.age_seconds);
  row["stale"] = JoinStrings(relation.node.stale_reasons, " ");
  return row;
}

std::string RenderRelations(const api::RelationsResponse& response) {
  if (response.relations.empty()) return "No relations. Each `connection query` stores one.";
  Json rows = Json::array();
  for (const api::RelationInfo& relation : response.relations) {
    rows.push_back(BuildRelationRow(relation));
  }
  return FormatTable(
             rows, {"name", "connection", "rows", "size", "age", "query_file", "params", "stale"}) +
         Format("\n{}, using {} of {}", FormatCount(response.total, "relation"),
                FormatByteSize(response.used_bytes), FormatByteSize(response.quota_bytes));
}

std::string RenderRuns(const api::RunsResponse& response) {
  if (!response.run) {
    return FormatTable(api::Encode(response.page.value_or(api::RunPage()).runs),
                       {"run_id", "started_at", "connection", "outcome", "row_count",
                        "relation_name", "query_file"});
  }
  const api::RunInfo& run = response.run->info;
  const std::string text =
      FormatDetails(api::Encode(run), {"run_id", "started_at", "duration_ms", "user", "door",
                                       "connection", "query_file", "params", "outcome", "message",
                                       "relation_name", "row_count", "text_truncated"});
  return text + "\n" + RenderLines(run.text);
}

std::string FormatNodeLine(const api::LineageTree& tree) {
  const auto& producer = tree.node.producer;
  std::vector<std::string> attributes;
  if (tree.kind != "relation") attributes.push_back(tree.kind);
  if (producer) {
    attributes.push_back(FormatCell(producer->connection));
    if (!producer->query_file.empty()) attributes.push_back(FormatCell(producer->query_file));
    if (!producer->params.is_null()) attributes.push_back(FormatCell(producer->params));
    if (producer->row_count) attributes.push_back(FormatCount(*producer->row_count, "row"));
    attributes.push_back(FormatAge(producer->age_seconds) + " old");
  }
  if (tree.repeated) attributes.emplace_back("as above");
  std::string line = Format("{}  ({})", FormatCell(tree.node.name), JoinStrings(attributes, ", "));
  if (producer && producer->stale) {
    line += "  stale: " + EscapeControlCharacters(JoinStrings(tree.node.stale_reasons, " "));
  }
  return line + "\n";
}

void AppendTree(const api::LineageTree& tree, const std::string& indent, std::string& out) {
  out += FormatNodeLine(tree);
  for (const api::LineageTree& input : tree.inputs) {
    const bool is_last = &input == &tree.inputs.back();
    out += indent + (is_last ? "└─ " : "├─ ");
    AppendTree(input, indent + (is_last ? "   " : "│  "), out);
  }
}

std::string RenderLineage(const api::LineageResponse& response) {
  std::string text;
  AppendTree(response.tree, "", text);
  if (!response.complete) text += "\nIncomplete, so `refresh` would fail:\n";
  for (const std::string& gap : response.gaps) text += "  " + FormatCell(gap) + "\n";
  return text;
}

std::string RenderRefresh(const api::RefreshResponse& response) {
  return FormatTable(api::Encode(response.steps),
                     {"name", "connection", "row_count", "execution_time", "query_file"}) +
         Format("\nRefreshed {}: {}", FormatCell(response.relation_name),
                FormatCount(response.row_count, "row"));
}

}  // namespace

std::vector<Command> Declare() {
  return {DeriveCommand(api::kRelations, RenderRelations), DeriveCommand(api::kRuns, RenderRuns),
          DeriveCommand(api::kLineage, RenderLineage), DeriveCommand(api::kRefresh, RenderRefresh)};
}

}  // namespace penstock::commands::relations

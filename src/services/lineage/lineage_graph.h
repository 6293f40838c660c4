#pragma once

#include <map>
#include <optional>

#include "base/confined_directory.h"
#include "base/context.h"
#include "catalog/runs.h"
#include "catalog/workspaces.h"

namespace penstock {

// The current state of a relation, a table or a file.
struct LineageNode {
  std::string kind;
  std::string name;
  std::optional<Run> run;  // The run that produced the node. Absent for a file.
  std::vector<const LineageNode*> inputs;
  std::vector<std::string> gaps;           // Excludes the gaps of `inputs`.
  std::vector<std::string> stale_reasons;  // Why a re-run might produce different rows.
};

// Traverses recorded lineage from relations to source queries and files. The graph is acyclic: an
// edge that would create a cycle is omitted and reported as a gap.
class LineageGraph {
 public:
  // After `context` is cancelled or times out, the member functions fail.
  static Result<LineageGraph> Open(Catalog& catalog, const Workspace& workspace,
                                   const Context& context);

  // Returns one message for each direct input of `run` whose version has changed since the run.
  Result<std::vector<std::string>> FindChangedInputs(const Run& run);

  Result<const LineageNode*> GetRelationNode(std::string_view name);

  // Returns `root` and its transitive inputs without duplicates. Each node follows its inputs.
  static std::vector<const LineageNode*> SortTopologically(const LineageNode& root);
  // Returns the gaps of `root` and its transitive inputs, each prefixed with the node's name.
  static std::vector<std::string> CollectGaps(const LineageNode& root);

 private:
  // The cached state of one query file, which many relations may share.
  struct QueryFileState {
    std::optional<std::string> text_digest;  // Absent if the file cannot be read.
    std::optional<Run> latest_run;           // Has `text_digest` set and `text` cleared.
  };

  LineageGraph(Catalog& catalog, const Workspace& workspace, ConfinedDirectory directory,
               Context context)
      : catalog_(&catalog),
        workspace_(&workspace),
        directory_(std::move(directory)),
        context_(std::move(context)) {}

  Result<const LineageNode*> VisitInput(const RunInput& input);
  Result<> PopulateNode(LineageNode& node);
  Result<> CheckQueryFile(LineageNode& node);
  Result<const QueryFileState*> GetQueryFileState(const std::string& path);
  const std::string& GetFileStamp(const std::string& pattern);

  Catalog* catalog_;
  const Workspace* workspace_;
  ConfinedDirectory directory_;
  Context context_;
  std::map<std::string, QueryFileState> query_files_;
  std::map<std::string, std::string> file_stamps_;
  std::map<std::pair<std::string, std::string>, LineageNode> nodes_;
  std::vector<const LineageNode*> path_;  // The nodes from the root to the current node.
};

}  // namespace penstock

#pragma once

#include <map>
#include <optional>
#include <set>

#include "catalog/runs.h"
#include "engine/client/engine_manager.h"

namespace penstock {

// Builds a query's `Lineage` from the engine's statement traces, and saves the origin of each
// table, view and macro that the query creates in the catalog.
class LineageRecorder {
 public:
  LineageRecorder(Catalog& catalog, const Workspace& workspace)
      : catalog_(catalog), workspace_(workspace) {}

  // Call this before each statement runs.
  void ObserveStatement(const engine::Trace& trace, const RunIdsByRelation& run_ids_by_view);

  // Call this after the last statement. If `succeeded` is false, the last observed statement had no
  // effect. `run_id` is empty for a query that is not recorded.
  Result<Lineage> Finish(bool succeeded, const std::string& run_id);

 private:
  // The lower-case object name, and whether the object is a macro.
  using Key = std::pair<std::string, bool>;

  void ApplyEffect(const engine::Trace& trace);
  void RollBack();
  Result<> AddReads(const engine::Trace& trace, const RunIdsByRelation& run_ids_by_view);
  Result<> AddName(const std::string& name, bool is_macro, const RunIdsByRelation& run_ids_by_view);
  void AddFile(const std::string& path);
  void AddGap(std::string gap);

  Catalog& catalog_;
  const Workspace& workspace_;
  Lineage lineage_;
  std::optional<engine::Trace> current_trace_;
  std::map<Key, engine::Trace> created_objects_;  // With the trace of the creating statement.
  std::set<std::string> modified_tables_;         // Existing tables that the query modified.
  // `created_objects_` and `modified_tables_` at the start of the open transaction.
  std::optional<std::pair<std::map<Key, engine::Trace>, std::set<std::string>>>
      transaction_snapshot_;
  std::set<Key> visited_names_;  // Cleared for each statement.
  std::set<std::pair<std::string, std::string>>
      recorded_inputs_;  // The kind and name of each input.
};

}  // namespace penstock

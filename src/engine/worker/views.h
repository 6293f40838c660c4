#pragma once

#include <map>
#include <set>
#include <span>

#include "base/mutex.h"
#include "duckdb_adapter/database.h"
#include "engine/protocol/messages.h"

namespace penstock::engine {

// Maintains one view for each relation. The view's comment stores the run id, which distinguishes
// it from the agent's views and persists across engine restarts. Thread-safe.
class RelationViews {
 public:
  // Creates, replaces and drops views to match `request`. Ignores a request whose `generation` is
  // older than that of an earlier one.
  Result<ViewSyncResponse> Sync(duckdb_connection connection, const ViewSyncRequest& request);

  bool IsRelation(std::string_view name);

 private:
  struct Change {
    std::string name;
    std::string run_id;  // Empty if the change drops the view.
    std::string sql;
  };

  // Rereads `run_ids_` and `user_object_names_`, and adds the agent's objects to `response`.
  Result<> LoadCatalog(duckdb_connection connection, ViewSyncResponse& response) REQUIRES(mutex_);
  std::vector<Change> PlanChanges(const ViewSyncRequest& request) const REQUIRES(mutex_);
  Result<> ApplyChanges(duckdb_connection connection, std::span<const Change> changes)
      REQUIRES(mutex_);

  Mutex mutex_;
  int64_t generation_ GUARDED_BY(mutex_) = 0;  // The `generation` of the latest request.
  // Keyed by the lowercase view name.
  std::map<std::string, std::string> run_ids_ GUARDED_BY(mutex_);
  // The lowercase names of the agent's tables and views in schema `main`.
  std::set<std::string> user_object_names_ GUARDED_BY(mutex_);
};

}  // namespace penstock::engine

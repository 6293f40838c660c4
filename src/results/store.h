#pragma once

#include <memory>
#include <unordered_map>

#include "base/background_worker.h"
#include "base/confined_directory.h"
#include "base/mutex.h"
#include "catalog/relations.h"
#include "catalog/runs.h"
#include "catalog/workspaces.h"
#include "results/naming.h"
#include "results/quarantine.h"
#include "results/result_writer.h"

namespace penstock {

inline constexpr std::string_view kQuotaExceeded = "quota_exceeded";
inline constexpr std::chrono::days kUnusedRelationTtl{30};

// Returns a result's directory, relative to the workspace root.
fs::path GetResultDirectory(std::string_view run_id);

// Manages the files of every workspace's relations, consistently with the catalog. Thread-safe.
class ResultStore {
 public:
  // A result that is being written. The destructor deletes its files unless it was published.
  class StagedResult {
   public:
    StagedResult(StagedResult&&) = default;
    ~StagedResult();

    ResultWriter& writer() { return *writer_; }

   private:
    friend class ResultStore;
    StagedResult(ConfinedDirectory state_directory, std::string_view run_id);

    ConfinedDirectory state_directory_;
    fs::path path_;  // Relative to `state_directory_`; empty once published.
    std::unique_ptr<ResultWriter> writer_;
  };

  // While a lease exists, no result that is current at any time during it is deleted.
  using ReadLease = std::shared_ptr<void>;

  explicit ResultStore(Catalog& catalog) : catalog_(catalog) {}

  // Fails immediately if the relation name is unavailable. `workspace` and `name_spec` must outlive
  // the result.
  Result<StagedResult> Stage(const Workspace& workspace, const RelationNameSpec& name_spec,
                             std::string_view run_id, const Context& context);

  // Syncs the result, then records `run` and assigns the relation name in one transaction. Sets
  // `run.relation_name`.
  Result<Relation> Publish(const Workspace& workspace, const RelationNameSpec& name_spec,
                           StagedResult& staged, const WrittenResult& written_result, Run& run);

  // If `unused_since` is nonzero, drops only an expiring relation that is unused since that time.
  Result<> Drop(const Workspace& workspace, std::string_view name, int64_t unused_since = 0);

  ReadLease AcquireReadLease(const Workspace& workspace);
  // Passes the rows of `relation` to `consume` until it returns false. The caller must acquire a
  // `ReadLease` before it looks up `relation`.
  Result<> Read(const Workspace& workspace, const Relation& relation,
                const std::function<bool(const Batch&)>& consume);

  // Returns a counter that increases whenever a relation of `workspace` is added, dropped or
  // replaced.
  uint64_t GetGeneration(const Workspace& workspace);

  // Deletes the staging files of an earlier broker, and quarantines results with no catalog record.
  // Runs once for each workspace, and once more after `InvalidateWorkspace`.
  Result<> Reconcile(const Workspace& workspace);
  // Must be called when `workspace` is removed from the catalog.
  void InvalidateWorkspace(const Workspace& workspace);

  // Restores the quarantined results as relations. See `RecoverResults`.
  Result<std::vector<RecoveredResult>> RecoverQuarantine(const Workspace& workspace);
  // Deletes the quarantined results, and returns their count.
  Result<size_t> DiscardQuarantine(const Workspace& workspace);

  // Reconciles, and deletes the relations that have expired.
  Result<> ApplyRetention(const Workspace& workspace);

 private:
  struct WorkspaceState;

  WorkspaceState& GetWorkspaceState(const Workspace& workspace);
  Result<> CheckQuota(const Workspace& workspace, std::string_view name, int64_t bytes);
  void CollectAllGarbage();

  Catalog& catalog_;
  ParquetIo parquet_;
  Mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<WorkspaceState>> workspace_states_
      GUARDED_BY(mutex_);
  BackgroundWorker garbage_collector_{[this] { CollectAllGarbage(); }};
};

}  // namespace penstock

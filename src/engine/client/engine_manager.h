#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "base/context.h"
#include "base/mutex.h"
#include "base/timer.h"
#include "catalog/workspaces.h"
#include "columnar/batch.h"
#include "engine/protocol/messages.h"

namespace penstock {

class ResultStore;

namespace engine {
class Channel;
class EngineProcess;
}  // namespace engine

// Maps each lowercase relation name to the run id that its view read when a query began.
using RunIdsByRelation = std::map<std::string, std::string, std::less<>>;

struct EngineRequest {
  std::string sql;
  std::optional<uint64_t> row_limit;
  bool select_only = false;
  // If set, it is called before each statement executes, with the statement's reads and writes.
  std::function<void(const engine::Trace&, const RunIdsByRelation&)> on_statement;
};

// Manages one sandboxed DuckDB process for each workspace, started on demand and stopped when idle.
// The processes share one memory budget; see `PlanMemory`. Thread-safe.
class EngineManager {
 public:
  EngineManager(Catalog& catalog, ResultStore& results);
  // Stops every engine, after a checkpoint.
  ~EngineManager();

  // Executes `request.sql` against the current relations, and streams the rows of its last
  // statement to `sink`. Returns warnings.
  Result<std::vector<std::string>> ExecuteQuery(const Workspace& workspace,
                                                const EngineRequest& request, BatchSink& sink,
                                                const Context& context);

  // Schedules a background update of the views of a running engine, so that its next query does not
  // wait for the update. Does not block.
  void ScheduleViewSync(const Workspace& workspace);

  // Stops the workspace's engine, if it is running, after a checkpoint. Running queries fail.
  void StopEngine(std::string_view workspace_id);

 private:
  // The engine of one workspace. A slot exists until the `EngineManager` is destroyed.
  struct Slot {
    Result<engine::Channel> SendRequest(const engine::Request& request, const Context& context)
        REQUIRES(mutex);
    void StopEngine() REQUIRES(mutex);

    // Held to start, sync or stop the engine and to send a request; never held while a query runs.
    TimedMutex mutex;
    std::shared_ptr<engine::EngineProcess> process GUARDED_BY(mutex);
    // The result store generation that the views reflect.
    uint64_t synced_generation GUARDED_BY(mutex) = 0;
    std::shared_ptr<const RunIdsByRelation> run_ids GUARDED_BY(mutex);
    size_t request_count GUARDED_BY(mutex) = 0;  // Requests sent to `process`.
    std::atomic<bool> needs_full_sync = false;

    Clock::time_point idle_since GUARDED_BY(&EngineManager::mutex_) = Clock::time_point::max();
    std::weak_ptr<engine::EngineProcess> monitored_process GUARDED_BY(&EngineManager::mutex_);
    // These are written under `EngineManager::mutex_`, and may be read without it.
    std::atomic<size_t> active_query_count = 0;
    std::atomic<uint64_t> memory_limit = 0;  // The last limit sent to `monitored_process`.
    std::atomic<uint64_t> memory_kill_count = 0;
  };

  Slot& AcquireSlot(const Workspace& workspace);
  void ReleaseSlot(Slot& slot);
  Result<> EnsureEngineReady(Slot& slot, const Workspace& workspace, const Context& context)
      REQUIRES(slot.mutex);
  Result<> SyncViews(Slot& slot, const Workspace& workspace, const Context& context)
      REQUIRES(slot.mutex);
  void StopIdleEngines();
  void RunScheduledViewSyncs(const std::stop_token& stop_token);
  void MonitorMemory();
  void EnforceMemoryBudget();

  Catalog& catalog_;
  ResultStore& results_;
  Clock::duration idle_timeout_;
  uint64_t memory_budget_;  // In bytes.

  Mutex mutex_;
  std::map<std::string, std::unique_ptr<Slot>, std::less<>> slots_ GUARDED_BY(mutex_);
  std::map<Slot*, Workspace> pending_syncs_ GUARDED_BY(mutex_);  // Queued by `ScheduleViewSync`.
  std::condition_variable_any sync_scheduled_;
  Timer idle_timer_;
  Timer memory_timer_;  // Scheduled only while an engine is running.
  std::jthread view_sync_thread_ GUARDED_BY(mutex_);
};

}  // namespace penstock

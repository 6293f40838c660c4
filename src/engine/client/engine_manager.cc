#include "engine/client/engine_manager.h"

#include "base/data_directory.h"
#include "base/format.h"
#include "base/mutex.h"
#include "base/service_thread.h"
#include "base/text.h"
#include "duckdb_adapter/database.h"
#include "engine/client/engine_process.h"
#include "engine/client/memory_budget.h"
#include "engine/protocol/process_layout.h"
#include "ipc/envelope.h"
#include "results/store.h"

namespace penstock {
namespace {

using engine::Channel;
using engine::EngineProcess;

constexpr auto kViewSyncTimeout = std::chrono::seconds(10);
constexpr auto kMemoryCheckInterval = std::chrono::milliseconds(50);

Clock::duration GetIdleTimeout() {
  const auto configured_seconds =
      ParseNumber<uint32_t>(GetEnvironmentVariable("PENSTOCK_ENGINE_IDLE_SECONDS").value_or(""));
  return std::chrono::seconds(configured_seconds.value_or(300));
}

// Returns false, without the lock, if `context` is cancelled or times out first.
bool LockWhileActive(TimedMutex& mutex, const Context& context) TRY_ACQUIRE(true, mutex) {
  while (!mutex.TryLockFor(std::chrono::milliseconds(100))) {
    if (!context.CheckActive()) return false;
  }
  return true;
}

// Summarizes the messages received so far for one query.
struct QueryState {
  bool has_received_message = false;
  bool may_change_schema = false;  // A statement may have created or dropped a table or a view.
};

Result<Json> ReceiveQueryResponse(Channel& channel, const EngineRequest& request,
                                  const RunIdsByRelation& run_ids, BatchSink& sink,
                                  QueryState& query_state) {
  while (true) {
    Json message = TRY(channel.Receive(&sink));
    query_state.has_received_message = true;
    if (message.contains("success")) return UnwrapEnvelope(std::move(message));
    const auto notification = engine::StatementNotification::FromJson(message);
    query_state.may_change_schema |= notification.may_change_schema;
    if (request.on_statement && notification.trace)
      request.on_statement(*notification.trace, run_ids);
  }
}

}  // namespace

Result<Channel> EngineManager::Slot::SendRequest(const engine::Request& request,
                                                 const Context& context) {
  ++request_count;
  return process->SendRequest(request, context);
}

void EngineManager::Slot::StopEngine() {
  if (process) process->Stop();
  process.reset();
}

EngineManager::EngineManager(Catalog& catalog, ResultStore& results)
    : catalog_(catalog),
      results_(results),
      idle_timeout_(GetIdleTimeout()),
      memory_budget_(engine::GetMemoryBudget()),
      idle_timer_("Stopping idle engines",
                  std::max<Clock::duration>(idle_timeout_ / 4, std::chrono::seconds(1)),
                  [this](const std::stop_token&) { StopIdleEngines(); }),
      memory_timer_("Monitoring engine memory",
                    [this](const std::stop_token&) { MonitorMemory(); }) {}

EngineManager::~EngineManager() {
  idle_timer_.Stop();
  view_sync_thread_ = {};
  memory_timer_.Stop();
  for (const auto& [id, slot] : slots_) StopEngine(id);
}

EngineManager::Slot& EngineManager::AcquireSlot(const Workspace& workspace) {
  const MutexLock lock(mutex_);
  if (!view_sync_thread_.joinable()) {
    view_sync_thread_ = StartServiceThread(
        "Updating views", std::bind_front(&EngineManager::RunScheduledViewSyncs, this));
  }
  auto& slot = slots_[workspace.id];
  if (!slot) slot = std::make_unique<Slot>();
  ++slot->active_query_count;
  slot->idle_since = Clock::time_point::max();
  return *slot;
}

void EngineManager::ReleaseSlot(Slot& slot) {
  const MutexLock lock(mutex_);
  if (--slot.active_query_count == 0) slot.idle_since = Clock::now();
}

void EngineManager::StopIdleEngines() {
  MutexLock lock(mutex_);
  for (const auto& [id, slot] : slots_) {
    if (slot->idle_since > Clock::now() - idle_timeout_) continue;
    if (!slot->mutex.TryLock()) continue;
    const TimedMutexLock slot_lock(slot->mutex, std::adopt_lock);
    slot->idle_since = Clock::time_point::max();
    lock.Unlock();
    slot->StopEngine();
    lock.Lock();
  }
}

void EngineManager::MonitorMemory() {
  const auto is_stopped = [](const auto& entry) REQUIRES(mutex_) {
    return entry.second->monitored_process.expired();
  };
  if (const MutexLock lock(mutex_); std::ranges::all_of(slots_, is_stopped)) return;
  // Scheduled first, so that an exception from this run does not end the monitoring.
  memory_timer_.Schedule(kMemoryCheckInterval);
  EnforceMemoryBudget();
}

void EngineManager::EnforceMemoryBudget() {
  std::vector<std::pair<Slot*, std::shared_ptr<EngineProcess>>> running_engines;
  std::vector<engine::EngineUsage> usages;
  MutexLock lock(mutex_);
  for (const auto& [id, slot] : slots_) {
    auto process = slot->monitored_process.lock();
    if (!process) continue;
    engine::EngineUsage& usage = usages.emplace_back(process->GetResidentBytes());
    if (slot->idle_since != Clock::time_point::max())
      usage.idle_time = Clock::now() - slot->idle_since;
    running_engines.emplace_back(slot.get(), std::move(process));
  }
  const engine::MemoryPlan plan = engine::PlanMemory(memory_budget_, usages);
  for (size_t index = 0; index < running_engines.size(); ++index) {
    const auto& [slot, process] = running_engines[index];
    const uint64_t limit = plan.limits[index];
    const uint64_t previous_limit = slot->memory_limit;
    // Skip small changes of `limit`, but resend it while the engine's resident size exceeds it.
    const bool must_send =
        limit == memory_budget_
            ? limit != previous_limit
            : usages[index].resident_bytes > limit ||
                  std::max(limit, previous_limit) - std::min(limit, previous_limit) > limit / 32;
    const int64_t sequence = Clock::now().time_since_epoch().count();
    if (must_send && process->SendRequest(engine::MemoryLimitRequest{limit, sequence}, {})) {
      slot->memory_limit = limit;
    }
  }
  if (plan.kill_index) {
    const auto& [slot, process] = running_engines[*plan.kill_index];
    ++slot->memory_kill_count;
    slot->monitored_process.reset();
    process->Kill();
  }
  lock.Unlock();
  if (!plan.stop_index) return;
  Slot& slot = *running_engines[*plan.stop_index].first;
  running_engines.clear();
  if (!slot.mutex.TryLock()) return;
  const TimedMutexLock slot_lock(slot.mutex, std::adopt_lock);
  if (slot.active_query_count == 0) slot.StopEngine();
}

void EngineManager::ScheduleViewSync(const Workspace& workspace) {
  const MutexLock lock(mutex_);
  const auto entry = slots_.find(workspace.id);
  if (entry == slots_.end()) return;
  pending_syncs_.insert_or_assign(entry->second.get(), workspace);
  sync_scheduled_.notify_one();
}

// Every query also calls `SyncViews`, so a sync that is skipped or fails here only adds latency.
void EngineManager::RunScheduledViewSyncs(const std::stop_token& stop_token) {
  MutexLock lock(mutex_);
  while (sync_scheduled_.wait(lock.native(), stop_token,
                              [&]() REQUIRES(mutex_) { return !pending_syncs_.empty(); })) {
    const auto pending_sync = pending_syncs_.extract(pending_syncs_.begin());
    Slot& slot = *pending_sync.key();
    lock.Unlock();
    if (slot.mutex.TryLock()) {
      const TimedMutexLock slot_lock(slot.mutex, std::adopt_lock);
      const Context context = Context{.stop_token = stop_token}.WithTimeout(kViewSyncTimeout);
      if (slot.process) std::ignore = SyncViews(slot, pending_sync.mapped(), context);
    }
    lock.Lock();
  }
}

void EngineManager::StopEngine(std::string_view workspace_id) {
  MutexLock lock(mutex_);
  const auto entry = slots_.find(workspace_id);
  if (entry == slots_.end()) return;
  Slot& slot = *entry->second;
  lock.Unlock();
  const TimedMutexLock slot_lock(slot.mutex);
  slot.StopEngine();
}

// Updates the engine's views from the catalog, and the catalog's user tables from the engine.
Result<> EngineManager::SyncViews(Slot& slot, const Workspace& workspace, const Context& context) {
  const uint64_t generation = results_.GetGeneration(workspace);
  const bool is_full_sync = slot.needs_full_sync.exchange(false) || slot.synced_generation == 0;
  if (generation == slot.synced_generation && !is_full_sync) return {};
  slot.synced_generation = 0;

  RunIdsByRelation run_ids;
  engine::ViewSyncRequest request{.is_full_sync = is_full_sync,
                                  .generation = static_cast<int64_t>(generation)};
  for (const Relation& relation : TRY(ListRelations(catalog_, workspace.id))) {
    const auto& [name, run_id] = *run_ids.emplace(ToLower(relation.name), relation.run_id).first;
    if (!is_full_sync && slot.run_ids->contains(name) && slot.run_ids->at(name) == run_id) continue;
    const fs::path directory = fs::path(engine::kResultsMount) / relation.run_id;
    request.views.emplace_back(
        relation.name, relation.run_id,
        BuildPartsQuery(relation.projection, directory, relation.part_count));
  }
  if (!is_full_sync) {
    for (const auto& [name, run_id] : *slot.run_ids) {
      if (!run_ids.contains(name)) request.views.push_back({.name = name});
    }
  }
  Channel channel = TRY(slot.SendRequest(std::move(request), context));
  const auto response =
      engine::ViewSyncResponse::FromJson(TRY(UnwrapEnvelope(TRY(channel.Receive()))));
  if (is_full_sync) {
    std::vector<UserObject> objects;
    for (const std::string& name : response.user_tables) objects.push_back({name, "table"});
    for (const std::string& name : response.user_views) objects.push_back({name, "view"});
    TRY(SetUserTables(catalog_, workspace.id, objects));
  }
  slot.run_ids = std::make_shared<const RunIdsByRelation>(std::move(run_ids));
  if (response.is_complete) slot.synced_generation = generation;
  return {};
}

Result<> EngineManager::EnsureEngineReady(Slot& slot, const Workspace& workspace,
                                          const Context& context) {
  if (slot.request_count >= duck::kMaxUsesPerDatabase && slot.active_query_count == 1)
    slot.StopEngine();
  if (slot.process && slot.process->IsUsable()) {
    const auto sync_result = SyncViews(slot, workspace, context);
    if (sync_result) return {};
    TRY(context.CheckActive());
    LogMessage("Restarting an engine: " + sync_result.error().message);
  }
  slot.process.reset();
  TRY(results_.Reconcile(workspace));
  slot.process = std::make_shared<EngineProcess>(
      TRY(EngineProcess::Start(workspace, memory_budget_, context)));
  {
    const MutexLock lock(mutex_);
    slot.monitored_process = slot.process;
    slot.memory_limit = memory_budget_;
  }
  memory_timer_.Schedule(kMemoryCheckInterval);
  slot.synced_generation = slot.request_count = 0;
  return SyncViews(slot, workspace, context);
}

Result<std::vector<std::string>> EngineManager::ExecuteQuery(const Workspace& workspace,
                                                             const EngineRequest& request,
                                                             BatchSink& sink,
                                                             const Context& context) {
  const ResultStore::ReadLease lease = results_.AcquireReadLease(workspace);
  Slot& slot = AcquireSlot(workspace);
  const ScopeExit release_slot([&] { ReleaseSlot(slot); });
  const engine::Request message = engine::QueryRequest{
      .sql = request.sql,
      .row_limit =
          static_cast<int64_t>(std::min<uint64_t>(request.row_limit.value_or(-1), INT64_MAX)),
      .is_select_only = request.select_only,
      .is_traced = request.on_statement != nullptr};
  QueryState query_state;
  const auto attempt_query = [&]() -> Result<Json> {
    if (!LockWhileActive(slot.mutex, context))
      return std::unexpected(context.CheckActive().error());
    TimedMutexLock lock(slot.mutex, std::adopt_lock);
    TRY(EnsureEngineReady(slot, workspace, context));
    Channel channel = TRY(slot.SendRequest(message, context));
    const auto run_ids = slot.run_ids;
    lock.Unlock();
    return ReceiveQueryResponse(channel, request, *run_ids, sink, query_state);
  };
  const uint64_t memory_kill_count = slot.memory_kill_count;
  auto reply = attempt_query();
  // The engine sends a notification before each statement, so a retry is safe if none was received.
  if (!reply && reply.error().code == engine::kEngineFailed && !query_state.has_received_message)
    reply = attempt_query();
  if (!reply && reply.error().code == engine::kEngineFailed &&
      slot.memory_kill_count != memory_kill_count) {
    reply = MakeError(
        code::kLimitExceeded,
        Format("The query was stopped: the DuckDB engines exceeded their shared memory budget "
               "of {}, and this workspace's engine used the most memory.",
               FormatByteSize(memory_budget_)),
        {"Process fewer rows or columns in one query."});
  }
  if (!reply && reply.error().code == code::kLimitExceeded &&
      slot.memory_limit < memory_budget_ / 8 * 7) {
    reply.error().next_actions.push_back(
        Format("Other workspaces' queries reduced this engine's memory limit to {} of the memory "
               "budget of {}, so a retry may succeed later.",
               FormatByteSize(slot.memory_limit), FormatByteSize(memory_budget_)));
  }

  if (query_state.may_change_schema) {
    // Sync immediately, so that no result is stored under the name of a newly created table.
    slot.needs_full_sync = true;
    if (LockWhileActive(slot.mutex, context)) {
      const TimedMutexLock lock(slot.mutex, std::adopt_lock);
      if (context.CheckActive() && slot.process) std::ignore = SyncViews(slot, workspace, context);
    }
  }
  return engine::QueryResponse::FromJson(TRY(std::move(reply))).warnings;
}

}  // namespace penstock

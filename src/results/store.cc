#include "results/store.h"

#include <fcntl.h>

#include <future>
#include <set>

#include "base/data_directory.h"
#include "base/format.h"
#include "base/mutex.h"
#include "base/text.h"
#include "workspace/paths.h"
#include "workspace/state.h"

namespace penstock {
namespace {

// These paths are relative to the state directory.
const fs::path kStaging = kStagingDirectory;
const fs::path kResults = kResultsDirectory;

Result<Fd> OpenDirectory(const fs::path& path) { return OpenFile(path, O_RDONLY | O_DIRECTORY); }

// Syncs `paths` concurrently, so that the file system can combine them into one flush.
Result<> SyncConcurrently(std::span<const fs::path> paths) {
  std::vector<std::future<Result<>>> futures;
  for (const fs::path& path : paths.subspan(1)) {
    futures.push_back(std::async(std::launch::async, SyncPath, path));
  }
  TRY(SyncPath(paths.front()));
  for (auto& future : futures) TRY(future.get());
  return {};
}

}  // namespace

// The in-memory state of one workspace's results.
struct ResultStore::WorkspaceState {
  struct RetiredResult {
    uint64_t generation;  // The first generation in which the result is not current.
    std::string run_id;
    Workspace workspace;
  };

  // Serializes all changes to the workspace's relations.
  Mutex update_mutex ACQUIRED_BEFORE(mutex);
  bool is_reconciled GUARDED_BY(update_mutex) = false;

  Mutex mutex;
  uint64_t generation GUARDED_BY(mutex) = 1;
  std::multiset<uint64_t> reader_generations
      GUARDED_BY(mutex);  // The generation at which each lease began.
  std::deque<RetiredResult> retired_results GUARDED_BY(mutex);

  void RecordChange(const Workspace& workspace, const std::optional<Relation>& replaced_relation) {
    const MutexLock lock(mutex);
    ++generation;
    if (replaced_relation)
      retired_results.push_back({generation, replaced_relation->run_id, workspace});
  }

  // Deletes the retired results that no active lease can reference.
  void CollectGarbage() {
    while (true) {
      MutexLock lock(mutex);
      if (retired_results.empty()) return;
      if (!reader_generations.empty() &&
          *reader_generations.begin() < retired_results.front().generation)
        return;
      const RetiredResult next = std::move(retired_results.front());
      retired_results.pop_front();
      lock.Unlock();
      const auto delete_result = OpenStateDirectory(next.workspace)
                                     .and_then([&](const ConfinedDirectory& state_directory) {
                                       return DeleteResultFiles(state_directory, next.run_id);
                                     });
      if (!delete_result) LogMessage(delete_result.error().message);
    }
  }
};

fs::path GetResultDirectory(std::string_view run_id) {
  return kStateLinkDirectory / kResults / run_id;
}

ResultStore::StagedResult::StagedResult(ConfinedDirectory state_directory, std::string_view run_id)
    : state_directory_(std::move(state_directory)), path_(kStaging / run_id) {}

ResultStore::StagedResult::~StagedResult() {
  if (!writer_) return;
  writer_.reset();
  if (!path_.empty()) std::ignore = state_directory_.RemovePath(path_);
}

ResultStore::WorkspaceState& ResultStore::GetWorkspaceState(const Workspace& workspace) {
  const MutexLock lock(mutex_);
  auto& workspace_state = workspace_states_[workspace.id];
  if (!workspace_state) workspace_state = std::make_shared<WorkspaceState>();
  return *workspace_state;
}

void ResultStore::CollectAllGarbage() {
  MutexLock lock(mutex_);
  const auto workspace_states = workspace_states_;
  lock.Unlock();
  for (const auto& [id, workspace_state] : workspace_states) workspace_state->CollectGarbage();
}

Result<> ResultStore::Reconcile(const Workspace& workspace) {
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  const MutexLock lock(workspace_state.update_mutex);
  if (workspace_state.is_reconciled) return {};
  const ConfinedDirectory state_directory = TRY(OpenStateDirectory(workspace));
  TRY(state_directory.RemovePath(kStaging));
  TRY(ReconcileResults(catalog_, workspace, state_directory));
  std::ignore =
      state_directory.CreateDirectories(kStaging);  // A symlink target. `Stage` reports errors.
  workspace_state.is_reconciled = true;
  return {};
}

void ResultStore::InvalidateWorkspace(const Workspace& workspace) {
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  const MutexLock lock(workspace_state.update_mutex);
  workspace_state.is_reconciled = false;
}

Result<std::vector<RecoveredResult>> ResultStore::RecoverQuarantine(const Workspace& workspace) {
  TRY(Reconcile(workspace));
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  const MutexLock lock(workspace_state.update_mutex);
  auto recovered = RecoverResults(catalog_, workspace, TRY(OpenStateDirectory(workspace)));
  workspace_state.RecordChange(workspace, std::nullopt);
  return recovered;
}

Result<size_t> ResultStore::DiscardQuarantine(const Workspace& workspace) {
  TRY(Reconcile(workspace));
  const MutexLock lock(GetWorkspaceState(workspace).update_mutex);
  return DiscardQuarantinedResults(TRY(OpenStateDirectory(workspace)));
}

Result<> ResultStore::CheckQuota(const Workspace& workspace, std::string_view name, int64_t bytes) {
  const auto replaced_relation = TRY(FindRelation(catalog_, workspace.id, name));
  const int64_t other_bytes = TRY(GetStoredBytes(catalog_, workspace.id)) -
                              (replaced_relation ? replaced_relation->size_bytes : 0);
  if (other_bytes + bytes <= workspace.quota_bytes) return {};

  std::vector<Relation> relations = TRY(ListRelations(catalog_, workspace.id));
  std::ranges::stable_sort(relations, std::greater(), &Relation::size_bytes);
  std::vector<std::string> largest_relations;
  for (const Relation& relation : relations | std::views::take(5)) {
    largest_relations.push_back(
        Format("{} ({})", relation.name, FormatByteSize(relation.size_bytes)));
  }
  std::string message = Format(
      "The result needs at least {} and other relations use {}, which exceeds the workspace's "
      "quota of {}.",
      FormatByteSize(bytes), FormatByteSize(other_bytes), FormatByteSize(workspace.quota_bytes));
  if (!largest_relations.empty())
    message += Format(" Largest relations: {}.", JoinStrings(largest_relations, ", "));
  return MakeError(kQuotaExceeded, std::move(message),
                   {"Free space with `connection drop RELATION`, or select fewer rows or columns.",
                    Format("Or ask the operator to run `penstock workspaces edit {} --quota SIZE`.",
                           QuoteShellArgument(workspace.name))});
}

Result<ResultStore::StagedResult> ResultStore::Stage(const Workspace& workspace,
                                                     const RelationNameSpec& name_spec,
                                                     std::string_view run_id,
                                                     const Context& context) {
  TRY(Reconcile(workspace));
  const std::string name = TRY(ChooseRelationName(catalog_, workspace.id, name_spec));
  StagedResult staged(TRY(OpenStateDirectory(workspace)), run_id);
  TRY(staged.state_directory_.CreateDirectories(staged.path_));
  Fd directory = TRY(OpenDirectory(staged.state_directory_.root() / staged.path_));
  staged.writer_ = std::make_unique<ResultWriter>(
      parquet_, std::move(directory), context,
      [this, &workspace, name](int64_t bytes) { return CheckQuota(workspace, name, bytes); });
  return staged;
}

Result<Relation> ResultStore::Publish(const Workspace& workspace, const RelationNameSpec& name_spec,
                                      StagedResult& staged, const WrittenResult& written_result,
                                      Run& run) {
  // A result becomes current only through the catalog, so the rename can precede the syncs. A
  // journaling file system then commits once for all of them.
  const fs::path& state_directory = staged.state_directory_.root();
  const fs::path directory = state_directory / kResults / run.id;
  TRY(staged.state_directory_.CreateDirectories(kResults));
  if (rename((state_directory / staged.path_).c_str(), directory.c_str()) != 0) {
    return MakeErrnoError("Cannot store the result: cannot rename its staging directory");
  }
  staged.path_ = kResults / run.id;
  for (int64_t part = 1; part < written_result.part_count; ++part)
    TRY(SyncPath(directory / GetPartFileName(part)));
  TRY(SyncConcurrently(
      std::array{directory / GetPartFileName(0), directory, state_directory / kResults}));

  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  Relation relation{.workspace_id = workspace.id,
                    .run_id = run.id,
                    .source_key = name_spec.source_key,
                    .size_bytes = written_result.size_bytes,
                    .expires = name_spec.IsExpiring(),
                    .used_at = GetUnixMillis(),
                    .part_count = written_result.part_count,
                    .projection = written_result.projection};
  {
    const MutexLock lock(workspace_state.update_mutex);
    relation.name = TRY(ChooseRelationName(catalog_, workspace.id, name_spec));
    TRY(CheckQuota(workspace, relation.name, written_result.size_bytes));
    const auto replaced_relation = TRY(FindRelation(catalog_, workspace.id, relation.name));
    run.relation_name = relation.name;
    TRY(catalog_.RunTransaction([&]() -> Result<> {
      TRY(AddRun(catalog_, run));
      return SaveRelation(catalog_, relation);
    }));
    staged.path_.clear();
    if (const auto write_result = WriteManifest(catalog_, staged.state_directory_, run.id);
        !write_result) {
      LogMessage(write_result.error().message);
    }
    workspace_state.RecordChange(workspace, replaced_relation);
    if (replaced_relation) garbage_collector_.RequestRun();
  }
  return relation;
}

Result<> ResultStore::Drop(const Workspace& workspace, std::string_view name,
                           int64_t unused_since) {
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  TRY(Reconcile(workspace));
  {
    const MutexLock lock(workspace_state.update_mutex);
    const auto relation = TRY(FindRelation(catalog_, workspace.id, name));
    if (!relation) return {};
    if (unused_since != 0 && (!relation->expires || relation->used_at >= unused_since)) return {};
    TRY(catalog_.RunTransaction([&] { return DeleteRelation(catalog_, workspace.id, name); }));
    workspace_state.RecordChange(workspace, relation);
  }
  workspace_state.CollectGarbage();
  return {};
}

ResultStore::ReadLease ResultStore::AcquireReadLease(const Workspace& workspace) {
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  MutexLock lock(workspace_state.mutex);
  const auto reader = workspace_state.reader_generations.insert(workspace_state.generation);
  lock.Unlock();
  return {&workspace_state, [this, reader](WorkspaceState* lease_state) {
            const MutexLock release_lock(lease_state->mutex);
            lease_state->reader_generations.erase(reader);
            if (!lease_state->retired_results.empty()) garbage_collector_.RequestRun();
          }};
}

Result<> ResultStore::Read(const Workspace& workspace, const Relation& relation,
                           const std::function<bool(const Batch&)>& consume) {
  const Fd directory =
      TRY(OpenDirectory(GetStateDirectory(workspace.id) / kResults / relation.run_id));
  return ReadResult(parquet_, directory, relation.projection, relation.part_count, consume);
}

uint64_t ResultStore::GetGeneration(const Workspace& workspace) {
  WorkspaceState& workspace_state = GetWorkspaceState(workspace);
  const MutexLock lock(workspace_state.mutex);
  return workspace_state.generation;
}

Result<> ResultStore::ApplyRetention(const Workspace& workspace) {
  TRY(Reconcile(workspace));
  const int64_t unused_since =
      GetUnixMillis() - std::chrono::milliseconds(kUnusedRelationTtl).count();
  for (const Relation& relation : TRY(ListRelations(catalog_, workspace.id))) {
    if (relation.expires && relation.used_at < unused_since)
      TRY(Drop(workspace, relation.name, unused_since));
  }
  return {};
}

}  // namespace penstock

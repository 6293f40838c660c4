#pragma once

#include <optional>
#include <string>

#include "api/workspaces/types.h"
#include "base/mutex.h"
#include "catalog/workspaces.h"
#include "dispatch/request_context.h"

namespace penstock {

class EngineManager;
class GuideWriter;
class JobScheduler;
class ResultStore;
struct DataDirectory;
struct WorkspaceSockets;

Result<api::WorkspaceInfo> DescribeWorkspace(Catalog& catalog, const Workspace& workspace);

// Creates, changes and removes workspaces, together with their sockets, state directories and
// guides. A member may manage only their own workspaces. Thread-safe.
class WorkspaceManager {
 public:
  WorkspaceManager(Catalog& catalog, GuideWriter& guide_writer, JobScheduler& scheduler,
                   EngineManager& engines, ResultStore& results, const WorkspaceSockets& sockets,
                   const DataDirectory& data_directory)
      : catalog_(catalog),
        guide_writer_(guide_writer),
        scheduler_(scheduler),
        engines_(engines),
        results_(results),
        sockets_(sockets),
        data_directory_(data_directory) {}

  // Without `settings.path`, the directory is created under the data directory. With
  // `is_idempotent`, a directory that is already a workspace is accepted if `settings` change
  // nothing, and only its guides are rewritten.
  Result<api::WorkspaceChangeResponse> CreateWorkspace(RequestContext& call,
                                                       const api::WorkspaceChanges& settings,
                                                       bool is_idempotent);

  // Fails with `conflict` if `expected_revision` is set and is not the workspace's revision.
  Result<api::WorkspaceChangeResponse> EditWorkspace(RequestContext& call,
                                                     std::string_view name_or_id,
                                                     const api::WorkspaceChanges& changes,
                                                     std::optional<int64_t> expected_revision);

  // Unregisters the workspace and its jobs, keeps its files and stored data, and returns it.
  Result<Workspace> RemoveWorkspace(RequestContext& call, std::string_view name_or_id);

  // Returns the workspace `name_or_id`. If it is not in the catalog and `may_restore` is true,
  // first registers it from the state directory of that id, with `changes` applied.
  Result<Workspace> GetOrRestoreWorkspace(RequestContext& call, const std::string& name_or_id,
                                          const api::WorkspaceChanges& changes, bool may_restore);

 private:
  // Validates and commits `workspace`, then updates its socket and files. The response's `message`
  // is left to the caller.
  Result<api::WorkspaceChangeResponse> SaveAndSync(RequestContext& call, const Workspace& workspace)
      REQUIRES(mutex_);
  // Synchronizes the state record, the links and the generated guides with the catalog.
  Result<> SyncFiles(const Workspace& workspace);

  Catalog& catalog_;
  GuideWriter& guide_writer_;
  JobScheduler& scheduler_;
  EngineManager& engines_;
  ResultStore& results_;
  const WorkspaceSockets& sockets_;
  const DataDirectory& data_directory_;
  // Held from reading a workspace until its change is saved, so that no edit overwrites another.
  Mutex mutex_;
};

}  // namespace penstock

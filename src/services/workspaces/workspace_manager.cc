#include "services/workspaces/workspace_manager.h"

#include "access/workspace_ownership.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/tokens.h"
#include "dispatch/broker_interfaces.h"
#include "engine/client/engine_manager.h"
#include "results/store.h"
#include "services/connections/guide_writer.h"
#include "services/connections/name_validation.h"
#include "services/jobs/job_scheduler.h"
#include "services/workspaces/workspace_changes.h"
#include "services/workspaces/workspace_claim.h"
#include "services/workspaces/workspace_location.h"
#include "workspace/paths.h"
#include "workspace/state_links.h"

namespace penstock {

namespace {

// On a change of owner, deletes the workspace's tokens and unassigns the former owner's
// connections, which that user could no longer revoke. Returns the unassigned connections.
Result<std::vector<Connection>> RevokeFormerOwner(Catalog& catalog, const Workspace& workspace) {
  const auto original = TRY(FindWorkspace(catalog, workspace.id));
  if (!original || original->owner == workspace.owner) return {};
  for (const Token& token : TRY(ListTokens(catalog))) {
    if (token.workspace_id == workspace.id) TRY(DeleteToken(catalog, token.id));
  }
  auto connections = TRY(ListAssignedConnections(catalog, workspace.id));
  std::erase_if(connections,
                [&](const Connection& candidate) { return candidate.owner != original->owner; });
  for (const Connection& connection : connections) {
    TRY(SetAssignment(catalog, connection.id, workspace.id, false));
  }
  return connections;
}

// Creates `workspace.path` if it is absent, and fails if it belongs to another workspace.
Result<DirectoryLock> CreateAndLockDirectory(Catalog& catalog, const Workspace& workspace) {
  std::error_code error;
  fs::create_directories(workspace.path, error);
  if (error) {
    return MakeError(code::kIoFailed,
                     Format("Cannot create {}: {}", workspace.path.string(), error.message()));
  }
  return LockUnclaimedDirectory(catalog, workspace);
}

std::unexpected<Error> MakeRegisteredDirectoryError(const Workspace& existing) {
  return MakeError(
      code::kAlreadyExists,
      Format("{} is already the directory of the workspace {}, which belongs to {}.",
             existing.path.string(), existing.name, existing.owner),
      {"Choose another directory.",
       Format("To change that workspace: penstock workspaces edit {}", existing.name)});
}

Result<> CheckIsWorkspaceDirectory(const fs::path& path) {
  std::error_code ignored_error;
  if (FindStateClaim(path) || fs::exists(path / kStateLinkDirectory, ignored_error)) return {};
  return MakeError(
      code::kInvalidInput,
      Format("{} is not the moved workspace: it has no {}/ directory.", path.string(),
             kStateLinkDirectory),
      {"Move the directory first. To use another one, such as a new clone, first create "
       "an empty .penstock/ in it."});
}

}  // namespace

Result<api::WorkspaceInfo> DescribeWorkspace(Catalog& catalog, const Workspace& workspace) {
  api::WorkspaceInfo info{.name = workspace.name,
                          .workspace_id = workspace.id,
                          .path = workspace.path,
                          .state_directory = GetStateDirectory(workspace.id),
                          .owner = workspace.owner,
                          .network = workspace.network,
                          .quota_bytes = workspace.quota_bytes,
                          .revision = workspace.revision};
  for (const Connection& connection : TRY(ListAssignedConnections(catalog, workspace.id))) {
    info.connections.push_back(connection.name);
  }
  return info;
}

Result<> WorkspaceManager::SyncFiles(const Workspace& workspace) {
  TRY(OpenStateDirectory(workspace));
  TRY(WriteStateRecord(workspace));
  TRY(guide_writer_.SyncWorkspace(workspace));
  return {};
}

Result<api::WorkspaceChangeResponse> WorkspaceManager::SaveAndSync(RequestContext& call,
                                                                   const Workspace& workspace) {
  call.audit.detail = Format("{} path={} owner={} network={}", workspace.name,
                             workspace.path.string(), workspace.owner, workspace.network);
  TRY(ValidateWorkspaceLocation(catalog_, data_directory_, workspace));
  const auto stored_workspace = TRY(FindWorkspace(catalog_, workspace.id));
  DirectoryLock directory_lock;
  if (!stored_workspace || stored_workspace->path != workspace.path) {
    directory_lock = TRY(CreateAndLockDirectory(catalog_, workspace));
  }
  // Writing the record first prevents the migration of existing files in a new workspace's
  // .penstock/.
  if (!stored_workspace) TRY(WriteStateRecord(workspace));
  std::vector<Connection> unassigned_connections;
  TRY(catalog_.RunTransaction([&]() -> Result<> {
    unassigned_connections = TRY(RevokeFormerOwner(catalog_, workspace));
    return SaveWorkspace(catalog_, workspace);
  }));
  api::WorkspaceChangeResponse response{.warnings = std::move(directory_lock.warnings)};
  for (const Connection& connection : unassigned_connections) {
    guide_writer_.SyncConnection(connection.id, connection.name, {workspace.id});
    call.audit.detail += " unassigned=" + connection.name;
    response.warnings.push_back(
        Format("{0} belongs to the former owner, so it was unassigned. To share it with {1}: "
               "penstock connections assign {0} {2}",
               connection.name, workspace.owner, workspace.name));
  }
  TRY(sockets_.open_socket(workspace));
  if (const auto sync_result = SyncFiles(workspace); !sync_result) {
    if (!stored_workspace || *stored_workspace == workspace)
      return std::unexpected(sync_result.error());
    // The edit is committed, so a synchronization failure is only a warning.
    response.warnings.push_back(sync_result.error().message);
  }
  response.workspace = TRY(DescribeWorkspace(catalog_, workspace));
  return response;
}

Result<api::WorkspaceChangeResponse> WorkspaceManager::CreateWorkspace(
    RequestContext& call, const api::WorkspaceChanges& settings, bool is_idempotent) {
  const MutexLock lock(mutex_);
  std::optional<Workspace> existing;
  Workspace defaults{.id = "ws." + GenerateRandomHex(8), .owner = call.caller.user.name};
  if (settings.path && call.caller.user.is_admin) {
    const fs::path path = TRY(ResolveWorkspacePath(*settings.path));
    const std::string directory_name = path.filename();
    defaults.name =
        ValidateName(directory_name, "workspace") ? directory_name : ToSnakeCase(directory_name);
    existing = TRY(FindEnclosingWorkspace(catalog_, path));
    if (existing && existing->path != path) existing.reset();
  }
  Workspace workspace =
      TRY(ApplyWorkspaceChanges(catalog_, call.caller, existing.value_or(defaults), settings));
  if (existing && (!is_idempotent || workspace != *existing)) {
    return MakeRegisteredDirectoryError(*existing);
  }
  if (std::error_code ignored_error; existing)
    fs::create_directories(workspace.path, ignored_error);
  // The id keeps a new workspace from inheriting the files of a removed one of the same name.
  if (workspace.path.empty()) {
    workspace.path = GetManagedWorkspaceRoot(data_directory_) /
                     (workspace.name + "-" + workspace.id.substr(3, 6));
  }
  api::WorkspaceChangeResponse response = TRY(SaveAndSync(call, workspace));
  response.message =
      Format("The workspace {} is ready in {}.", workspace.name, workspace.path.string());
  response.next_actions = {
      Format("penstock connections add NAME --type pg --environment development --url URL "
             "--secret-stdin --workspace {}",
             workspace.name),
      Format("penstock mcp config claude-code --workspace {}", workspace.name)};
  return response;
}

Result<api::WorkspaceChangeResponse> WorkspaceManager::EditWorkspace(
    RequestContext& call, std::string_view name_or_id, const api::WorkspaceChanges& changes,
    std::optional<int64_t> expected_revision) {
  const MutexLock lock(mutex_);
  const Workspace original = TRY(GetOwnedWorkspace(catalog_, call.caller, name_or_id));
  if (expected_revision && *expected_revision != original.revision) {
    return MakeError(
        "conflict",
        Format("{} was changed elsewhere: this edit is of revision {}, and the current "
               "revision is {}.",
               original.name, *expected_revision, original.revision),
        {"Load its current settings, and make the change again."});
  }
  Workspace workspace = TRY(ApplyWorkspaceChanges(catalog_, call.caller, original, changes));
  if (workspace != original) ++workspace.revision;
  if (workspace.path != original.path) {
    TRY(CheckIsWorkspaceDirectory(workspace.path));
    engines_.StopEngine(workspace.id);
  }
  api::WorkspaceChangeResponse response = TRY(SaveAndSync(call, workspace));
  response.message = Format("Changed {}.", workspace.name);
  return response;
}

Result<Workspace> WorkspaceManager::RemoveWorkspace(RequestContext& call,
                                                    std::string_view name_or_id) {
  const MutexLock lock(mutex_);
  Workspace workspace = TRY(GetOwnedWorkspace(catalog_, call.caller, name_or_id));
  call.audit.detail = workspace.name;
  if (!TRY(scheduler_.ListJobs(workspace)).empty()) {
    TRY(scheduler_.SetCrontab(workspace, std::nullopt, call.context));
  }
  TRY(catalog_.RunTransaction([&] { return DeleteWorkspace(catalog_, workspace.id); }));
  sockets_.close_socket(workspace);
  engines_.StopEngine(workspace.id);
  results_.InvalidateWorkspace(workspace);
  if (const auto mark_result = MarkStateRemoved(workspace); !mark_result) {
    LogMessage(mark_result.error().message);
  }
  return workspace;
}

Result<Workspace> WorkspaceManager::GetOrRestoreWorkspace(RequestContext& call,
                                                          const std::string& name_or_id,
                                                          const api::WorkspaceChanges& changes,
                                                          bool may_restore) {
  const MutexLock lock(mutex_);
  if (!may_restore || TRY(FindWorkspace(catalog_, name_or_id))) {
    if (changes.name || changes.path) {
      return MakeError(code::kUsage,
                       "--name and --path are only for a workspace that is not in the catalog.");
    }
    return GetOwnedWorkspace(catalog_, call.caller, name_or_id);
  }
  const std::string& id = name_or_id;
  const auto record = ReadStateRecord(GetStateDirectory(id));
  if (!id.starts_with("ws.") || !IsAlphanumeric(id, ".") || !record) {
    return MakeError(code::kUnknownWorkspace,
                     Format("\"{}\" is neither a workspace nor the id of stored data.", id),
                     {"`penstock doctor` lists what can be recovered."});
  }
  const Workspace recorded_workspace{
      .id = id, .name = record->name, .path = record->path, .owner = call.caller.user.name};
  Workspace workspace =
      TRY(ApplyWorkspaceChanges(catalog_, call.caller, recorded_workspace, changes));
  TRY(SaveAndSync(call, workspace));
  return workspace;
}

}  // namespace penstock

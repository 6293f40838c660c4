#include "workspace/paths.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <map>

#include "base/context.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/mutex.h"
#include "workspace/state_links.h"
#include "workspace/state_migration.h"

namespace penstock {
namespace {

struct FileId {
  dev_t device;
  ino_t inode;

  bool operator==(const FileId&) const = default;
};

// Triggers no automount, and sends no request to a network file system.
std::optional<FileId> GetFileId(const fs::path& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, STATX_INO, &status) !=
      0) {
    return std::nullopt;
  }
  return FileId{makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino};
}

// Returns the prefix of the absolute `path` that refers to the workspace root. It may pass through
// a symbolic link, as a shell's $PWD can.
fs::path FindWorkspacePrefix(const fs::path& path, const Workspace& workspace) {
  // The host path is checked first, because it may itself be under /workspace.
  if (IsPathWithin(path, workspace.path)) return workspace.path;
  if (IsPathWithin(path, kSandboxWorkspace)) return kSandboxWorkspace;
  const auto root_id = GetFileId("/");
  const auto workspace_file_id = GetFileId(workspace.path);
  fs::path prefix;
  for (const fs::path& segment : path) {
    const auto prefix_id = GetFileId(prefix /= segment);
    if (!prefix_id || !root_id || !workspace_file_id) break;
    if (prefix_id == workspace_file_id) return prefix;
    // On another file system, looking up an agent-chosen name could cause a network request.
    if (prefix_id->device != root_id->device && prefix_id->device != workspace_file_id->device)
      break;
  }
  return workspace.path;
}

Result<ConfinedDirectory> OpenRoot(const Workspace& workspace) {
  auto directory =
      ConfinedDirectory::Open(workspace.path, {std::string(kStateLinkDirectory), ".git"});
  if (!directory && directory.error().code == code::kFileNotFound) {
    return MakeError(
        code::kFileNotFound,
        Format("The directory of the workspace {} does not exist at {}.", workspace.name,
               workspace.path.string()),
        {Format("If it moved: penstock workspaces edit {} --path DIR", workspace.name)});
  }
  return directory;
}

// The checks that this broker process has completed on one workspace's state directory.
struct StateChecks {
  Mutex mutex;                                 // Also held during a migration.
  bool is_migrated GUARDED_BY(mutex) = false;  // Whether a `StateRecord` has been written.
  std::string link_version GUARDED_BY(mutex);  // `GetLinkVersion` at the last `RestoreStateLinks`.
};

StateChecks& GetStateChecks(const Workspace& workspace) {
  static struct {
    Mutex mutex;
    std::map<std::string, StateChecks> checks_by_id GUARDED_BY(mutex);
  } registry;
  const MutexLock lock(registry.mutex);
  return registry.checks_by_id[workspace.id];
}

// Returns a value that changes with the entries of the host's .penstock. It is empty if that is
// absent, or changed so recently that a second change could get the same timestamp.
std::string GetLinkVersion(const Workspace& workspace) {
  struct stat status{};
  if (lstat((workspace.path / kStateLinkDirectory).c_str(), &status) != 0 ||
      status.st_ctim.tv_sec + 2 > GetUnixMillis() / 1000) {
    return "";
  }
  return Format("{}:{}:{}:{}.{}", workspace.path.native(), status.st_dev, status.st_ino,
                status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace

Result<ConfinedDirectory> OpenWorkspace(const Workspace& workspace) {
  ConfinedDirectory root = TRY(OpenRoot(workspace));
  root.MountReadOnly(std::string(kStateLinkDirectory), TRY(OpenStateDirectory(workspace)));
  return root;
}

Result<ConfinedDirectory> OpenWorkspace(Catalog& catalog, std::string_view id) {
  const auto workspace = TRY(FindWorkspace(catalog, id));
  if (!workspace)
    return MakeError(code::kUnknownWorkspace, Format("The workspace {} was removed.", id));
  return OpenWorkspace(*workspace);
}

Result<ConfinedDirectory> OpenStateDirectory(const Workspace& workspace) {
  const fs::path state_path = GetStateDirectory(workspace.id);
  StateChecks& checks = GetStateChecks(workspace);
  const MutexLock lock(checks.mutex);
  auto state = ConfinedDirectory::Open(state_path);
  const std::string link_version = GetLinkVersion(workspace);
  if (state && !link_version.empty() && link_version == checks.link_version) return state;

  TRY(OpenRoot(workspace));
  if (!checks.is_migrated || !state) {
    const auto record = ReadStateRecord(state_path);
    if (!checks.is_migrated && !record && record.error().code == code::kFileNotFound) {
      TRY(MigrateState(workspace));
    }
    TRY(WriteStateRecord(workspace));
    checks.is_migrated = true;
    state = ConfinedDirectory::Open(state_path);
  }
  // No operation depends on the links, so a failure is ignored here and reported by `doctor`.
  checks.link_version = RestoreStateLinks(workspace) ? link_version : "";
  return state;
}

Result<fs::path> MakeWorkspaceRelative(const Workspace& workspace, std::string_view path) {
  if (path.empty()) return MakeError(code::kUsage, "The path is empty.");
  if (path.size() > PATH_MAX) {
    return MakeError(code::kLimitExceeded, Format("The path has {} bytes; the limit is {} bytes.",
                                                  path.size(), PATH_MAX));
  }
  fs::path relative_path = fs::path(path).lexically_normal();
  if (relative_path.is_absolute())
    relative_path = relative_path.lexically_relative(FindWorkspacePrefix(relative_path, workspace));
  if (relative_path.empty() || *relative_path.begin() == "..") {
    return MakeError(
        code::kPathOutsideWorkspace, Format("{} is outside the workspace.", path),
        {"Use a path relative to the workspace root, such as data/uploads/sales.csv."});
  }
  return relative_path;
}

fs::path GetConnectionDirectory(std::string_view connection_name) {
  return fs::path("connections") / connection_name;
}

}  // namespace penstock

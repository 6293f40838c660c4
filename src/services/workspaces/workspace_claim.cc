#include "services/workspaces/workspace_claim.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/format.h"
#include "base/text.h"
#include "workspace/paths.h"
#include "workspace/state_links.h"
#include "workspace/state_migration.h"

namespace penstock {
namespace {

std::string FormatMoveHint(std::string_view workspace_name, const fs::path& path) {
  return Format("If it was moved: penstock workspaces edit {} --path {}", workspace_name,
                QuoteShellArgument(path.native()));
}

Result<> CheckUnmigratedData(Catalog& catalog, const Workspace& workspace) {
  if (!HasUnmigratedData(workspace.path)) return {};
  // The data may be that of a registered workspace that was moved before its migration.
  if (TRY(FindWorkspace(catalog, workspace.id)) &&
      !ReadStateRecord(GetStateDirectory(workspace.id))) {
    return {};
  }
  return MakeError(
      code::kAlreadyExists,
      Format("{} holds the results of a workspace that was moved, was removed, or belongs "
             "to another Penstock home.",
             workspace.path.string()),
      {FormatMoveHint("NAME", workspace.path),
       Format("To start with empty state, rename {}. DUCKDB can then ATTACH the "
              "engine/workspace.duckdb in it, which has the tables.",
              (workspace.path / kStateLinkDirectory).string())});
}

// `claim` is the state directory of the workspace that `record` describes, in this home.
Result<> CheckLocalClaim(Catalog& catalog, const fs::path& path, const fs::path& claim,
                         const StateRecord& record) {
  const std::string id = claim.filename();
  if (const auto registered = TRY(FindWorkspace(catalog, id))) {
    return MakeError(code::kAlreadyExists,
                     Format("{} is the directory of the workspace {}, which is registered at {}.",
                            path.string(), registered->name, registered->path.string()),
                     {FormatMoveHint(registered->name, path)});
  }
  if (!HasStoredData(claim)) return {};
  return MakeError(
      code::kAlreadyExists,
      Format("{} belongs to the workspace {}, which has stored data but {}.", path.string(),
             record.name, record.is_removed ? "was removed" : "is not in this catalog"),
      {Format("To restore it: penstock workspaces recover {} --path {}", id,
              QuoteShellArgument(path.native())),
       Format("To start with empty state, delete {}.", claim.string())});
}

// Fails if the state directory `claim` belongs to another workspace. Returns a warning if `path` is
// a copy of that workspace.
Result<std::vector<std::string>> CheckClaim(Catalog& catalog, const fs::path& path,
                                            const fs::path& claim) {
  const fs::path other_home = claim.parent_path().parent_path();
  const auto record = ReadStateRecord(claim);
  if (!record && record.error().code == code::kFileNotFound) return {};
  if (!record) {
    return MakeError(
        code::kAlreadyExists,
        Format("{} is a workspace of the Penstock home {}, whose record cannot be read. {}",
               path.string(), other_home.string(), record.error().message),
        {Format("Remove the workspace in that home, and then delete {}.",
                (path / kStateLinkDirectory).string())});
  }
  if (std::error_code error;
      fs::exists(record->path, error) && !fs::equivalent(record->path, path, error)) {
    return std::vector{
        Format("{} is a copy of the workspace {} in {}, which keeps its results and DuckDB tables.",
               path.string(), record->name, record->path.string())};
  }
  if (claim.parent_path() == GetStateRoot()) {
    TRY(CheckLocalClaim(catalog, path, claim, *record));
  } else if (!record->is_removed) {
    return MakeError(
        code::kAlreadyExists,
        Format("{} is the workspace {} of another Penstock home, {}.", path.string(), record->name,
               other_home.string()),
        {Format("Use that home, or first run: PENSTOCK_HOME={} penstock workspaces remove {}",
                QuoteShellArgument(other_home.native()), QuoteShellArgument(record->name))});
  }
  return {};
}

}  // namespace

Result<DirectoryLock> LockUnclaimedDirectory(Catalog& catalog, const Workspace& workspace) {
  DirectoryLock lock;
  lock.descriptor = TRY(OpenFile(workspace.path, O_RDONLY | O_DIRECTORY));
  if (flock(lock.descriptor.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return MakeError(code::kAlreadyExists,
                     Format("{} is locked: another Penstock home may be registering it.",
                            workspace.path.string()));
  }
  const auto claim = FindStateClaim(workspace.path);
  if (!claim) {
    TRY(CheckUnmigratedData(catalog, workspace));
  } else if (*claim != GetStateDirectory(workspace.id)) {
    lock.warnings = TRY(CheckClaim(catalog, workspace.path, *claim));
  }
  return lock;
}

}  // namespace penstock

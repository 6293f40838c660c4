#include "connectors/sqlite/file.h"

#include <fcntl.h>

#include "base/confined_directory.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "connector_api/host_path.h"

namespace penstock::connectors::sqlite {
namespace {

// O_NONBLOCK is required, because a FIFO with a journal's name would block `openat` indefinitely.
Fd OpenRegularFile(const Fd& directory, const std::string& name, int flags) {
  Fd file(openat(directory.get(), name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
  struct stat status{};
  if (file && (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode))) {
    file = Fd();
    errno = EINVAL;
  }
  return file;
}

bool IsSameFile(const struct stat& first, const struct stat& second) {
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// Returns true for the catalog or the search index. Closing a descriptor of either would release
// the broker's POSIX locks on it.
bool IsBrokerDatabase(const fs::path& path) {
  const auto home = DataDirectory::Locate();
  return home && path.parent_path() == home->root &&
         (path.native().starts_with(home->GetCatalogPath().native()) ||
          path.filename().native().starts_with("search-"));
}

}  // namespace

Result<DatabaseFile> DatabaseFile::Locate(const ConnectionConfig& config) {
  DatabaseFile file;
  file.configured_path_ = config.GetSetting("path");
  const auto make_not_found_error = [&] {
    return MakeError(
        code::kFileNotFound,
        Format("The database file {} does not exist.", file.configured_path_.filename().string()),
        {Format("Ask the connection's owner to check its path: penstock connections edit {} "
                "--set path=FILE",
                config.name)});
  };
  ResolvedHostPath resolved = FollowTrustedLinks(config, file.configured_path_);
  file.in_workspace_ = !resolved.workspace.empty();
  if (file.in_workspace_) {
    const ConfinedDirectory workspace = TRY(ConfinedDirectory::Open(resolved.workspace));
    const auto found = workspace.GetStatus(resolved.path.lexically_relative(resolved.workspace));
    if (!found && found.error().code == code::kFileNotFound) return make_not_found_error();
    TRY(found);
    std::error_code error;
    resolved.path = fs::canonical(resolved.path, error);
    if (error) return make_not_found_error();
  }

  file.name_ = resolved.path.filename();
  file.directory_ = Fd(open(resolved.path.parent_path().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  // A link may have changed since the check above, so check the directory that was actually opened.
  if (file.directory_ && file.in_workspace_ &&
      !IsPathWithin(GetRealPath(file.directory_.get()), resolved.workspace)) {
    return MakeError(code::kPathOutsideWorkspace,
                     "The database's `path` resolves outside its workspace.");
  }
  if (!file.directory_ ||
      fstatat(file.directory_.get(), file.name_.c_str(), &file.status_, AT_SYMLINK_NOFOLLOW) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return make_not_found_error();
    return MakeErrnoError("Cannot open the database file " + file.name_);
  }
  if (!S_ISREG(file.status_.st_mode)) {
    return MakeError(code::kInvalidSettings, Format("{} is not a regular file.", file.name_),
                     {"Set the connection's path to the database file itself."});
  }
  if (IsBrokerDatabase(resolved.path)) {
    return MakeError(code::kInvalidSettings, Format("{} is Penstock's own database.", file.name_),
                     {"Set the connection's path to another file."});
  }
  return file;
}

// Checks the configured path and the directory entry, because a new file in a new directory may
// reuse the inode number.
bool DatabaseFile::IsCurrent() const {
  struct stat configured_status{};
  struct stat entry_status{};
  return stat(configured_path_.c_str(), &configured_status) == 0 &&
         IsSameFile(configured_status, status_) &&
         fstatat(directory_.get(), name_.c_str(), &entry_status, AT_SYMLINK_NOFOLLOW) == 0 &&
         IsSameFile(entry_status, status_);
}

// As in SQLite, a new file gets the database's mode and owner, so that its writers can use it.
Fd DatabaseFile::OpenOrCreate(const std::string& name, int access_mode) const {
  Fd file = OpenRegularFile(directory_, name, access_mode | O_CREAT | O_EXCL);
  if (!file) return errno == EEXIST ? OpenRegularFile(directory_, name, access_mode) : Fd();
  struct stat database = status_;
  fstatat(directory_.get(), name_.c_str(), &database, AT_SYMLINK_NOFOLLOW);
  if (S_ISREG(database.st_mode)) fchmod(file.get(), database.st_mode & 0666);
  if (geteuid() == 0) std::ignore = fchown(file.get(), database.st_uid, database.st_gid);
  return file;
}

Fd DatabaseFile::OpenForWorker(std::string_view suffix) const {
  if (suffix == kDirectorySuffix) return Fd(fcntl(directory_.get(), F_DUPFD_CLOEXEC, 0));
  const std::string name = name_ + std::string(suffix);
  if (suffix.empty() || suffix == "-journal") return OpenRegularFile(directory_, name, O_RDONLY);
  if (suffix == "-wal") return OpenOrCreate(name, O_RDONLY);
  if (suffix == "-shm") {
    Fd file = OpenOrCreate(name, O_RDWR);
    return file ? std::move(file) : OpenRegularFile(directory_, name, O_RDONLY);
  }
  errno = EACCES;
  return {};
}

}  // namespace penstock::connectors::sqlite

#include "base/confined_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/format.h"
#include "base/random.h"
#include "base/text.h"

namespace penstock {
namespace {

std::string GenerateStagingName() { return ".penstock-" + GenerateRandomHex(8) + ".tmp"; }

bool HasEntryName(const fs::path& path) {
  return path.has_filename() && path.filename() != "." && path.filename() != "..";
}

Result<std::vector<std::string>> ListSortedNames(int directory) {
  const Handle<DIR, closedir> stream(opendir(GetDescriptorPath(directory).c_str()));
  if (!stream) return MakeErrnoError("Cannot list a directory with opendir");
  std::vector<std::string> names;
  while (const dirent* entry = readdir(stream.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

Result<> RemoveAt(int parent, const std::string& name) {
  if (unlinkat(parent, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno != EISDIR) return MakeErrnoError("Cannot remove " + name);
  const Fd directory(openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!directory) return MakeErrnoError("Cannot remove " + name);
  for (const std::string& child : TRY(ListSortedNames(directory.get())))
    TRY(RemoveAt(directory.get(), child));
  if (unlinkat(parent, name.c_str(), AT_REMOVEDIR) != 0)
    return MakeErrnoError("Cannot remove " + name);
  return {};
}

}  // namespace

fs::path GetDescriptorPath(int fd) { return "/proc/self/fd/" + std::to_string(fd); }

fs::path GetRealPath(int fd) {
  std::error_code ignored_error;
  return fs::read_symlink(GetDescriptorPath(fd), ignored_error);
}

StagedFile::~StagedFile() {
  if (parent_ && !staged_name_.empty()) unlinkat(parent_.get(), staged_name_.c_str(), 0);
}

Result<> StagedFile::Commit(bool is_durable) {
  const std::string action = "Cannot write " + name_;
  if (is_durable && fsync(file_.get()) != 0) return MakeErrnoError(action);
  if (staged_name_.empty()) {
    // linkat cannot replace an existing file, so link under a temporary name and then rename.
    staged_name_ = GenerateStagingName();
    if (linkat(AT_FDCWD, GetDescriptorPath(file_.get()).c_str(), parent_.get(),
               staged_name_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      return MakeErrnoError(action);
    }
  }
  if (renameat(parent_.get(), staged_name_.c_str(), parent_.get(), name_.c_str()) != 0) {
    return MakeErrnoError(action);
  }
  staged_name_.clear();
  if (is_durable && fsync(parent_.get()) != 0) return MakeErrnoError(action);
  return {};
}

Result<ConfinedDirectory> ConfinedDirectory::Open(const fs::path& root,
                                                  std::vector<std::string> protected_names) {
  ConfinedDirectory directory;
  directory.root_ = root;
  directory.fd_ = TRY(OpenFile(root, O_PATH | O_DIRECTORY));
  directory.protected_names_ = std::move(protected_names);
  return directory;
}

void ConfinedDirectory::MountReadOnly(std::string name, ConfinedDirectory source) {
  mount_name_ = std::move(name);
  mount_fd_ = std::move(source.fd_);
}

Result<Fd> ConfinedDirectory::OpenBeneath(const fs::path& path, int flags) const {
  if (path.native().contains('\0'))
    return MakeError(code::kInvalidInput, "The path contains a NUL byte.");
  const open_how open_options{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
                              .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  const bool is_in_mount = mount_fd_ && !path.empty() && *path.begin() == mount_name_;
  const int base_fd = is_in_mount ? mount_fd_.get() : fd_.get();
  const std::string name = is_in_mount    ? "." + path.native().substr(mount_name_.size())
                           : path.empty() ? "."
                                          : path.native();
  // EAGAIN means that a concurrent rename raced with the kernel's check of "..".
  for (int attempt = 0; attempt < 16; ++attempt) {
    Fd fd(static_cast<int>(
        syscall(SYS_openat2, base_fd, name.c_str(), &open_options, sizeof open_options)));
    if (fd) return fd;
    if (errno != EAGAIN) break;
  }
  if (errno == EXDEV) {
    return MakeError(
        code::kPathOutsideWorkspace,
        Format("The path {} resolves outside the permitted directory.", path.string()),
        {"Use a path inside the directory. A symlink must be relative, and must also resolve "
         "inside it."});
  }
  if (errno == ENOENT || errno == ENOTDIR) {
    return MakeError(code::kFileNotFound, Format("{} does not exist.", path.string()));
  }
  return MakeErrnoError("Cannot open " + path.string());
}

Result<Fd> ConfinedDirectory::OpenForReading(const fs::path& path) const {
  Fd fd = TRY(OpenBeneath(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat status{};
  if (fstat(fd.get(), &status) != 0) return MakeErrnoError("Cannot open " + path.string());
  if (!S_ISREG(status.st_mode)) {
    return MakeError(code::kInvalidInput, Format("{} is not a regular file.", path.string()));
  }
  return fd;
}

Result<std::string> ConfinedDirectory::ReadContents(const fs::path& path, size_t max_bytes) const {
  const Fd fd = TRY(OpenForReading(path));
  return ReadAll(fd.get(), max_bytes, path.string());
}

Result<struct stat> ConfinedDirectory::GetStatus(const fs::path& path) const {
  const Fd fd = TRY(OpenBeneath(path, O_PATH));
  struct stat status{};
  if (fstat(fd.get(), &status) != 0) return MakeErrnoError("Cannot read " + path.string());
  return status;
}

Result<std::vector<DirectoryEntry>> ConfinedDirectory::ListEntries(const fs::path& path) const {
  std::vector<DirectoryEntry> entries;
  TRY(VisitEntries(path, [&](DirectoryEntry entry) {
    entries.push_back(std::move(entry));
    return true;
  }));
  return entries;
}

Result<> ConfinedDirectory::VisitEntries(const fs::path& path,
                                         const std::function<bool(DirectoryEntry)>& visitor) const {
  const Fd fd = TRY(OpenBeneath(path, O_RDONLY | O_DIRECTORY));
  for (std::string& name : TRY(ListSortedNames(fd.get()))) {
    DirectoryEntry entry{.name = std::move(name)};
    if (fstatat(fd.get(), entry.name.c_str(), &entry.status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (!visitor(std::move(entry))) break;
  }
  return {};
}

// Checks the canonical path of `parent`, because a symlink may point into a protected directory.
Result<> ConfinedDirectory::CheckWritable(const Fd& parent, const fs::path& path) const {
  const auto make_read_only_error = [&](std::string_view name) {
    return MakeError(code::kPathOutsideWorkspace,
                     Format("{} is inside {}, which is read-only.", path.string(), name));
  };
  if (mount_fd_ && *path.begin() == mount_name_) return make_read_only_error(mount_name_);
  if (protected_names_.empty()) return {};
  const fs::path real_root = GetRealPath(fd_.get());
  const fs::path real_parent = GetRealPath(parent.get());
  const bool is_unknown = real_root.empty() || real_parent.empty();
  for (const std::string& name : protected_names_) {
    if (is_unknown || IsPathWithin(real_parent / path.filename(), real_root / name)) {
      return make_read_only_error(name);
    }
  }
  return {};
}

Result<Fd> ConfinedDirectory::OpenOrCreateDirectory(const fs::path& path) const {
  auto existing_fd = OpenBeneath(path, O_RDONLY | O_DIRECTORY);
  if (existing_fd || existing_fd.error().code != code::kFileNotFound || !path.has_relative_path()) {
    return existing_fd;
  }
  const Fd parent = TRY(OpenOrCreateDirectory(path.parent_path()));
  if (HasEntryName(path)) {
    TRY(CheckWritable(parent, path));
    if (mkdirat(parent.get(), path.filename().c_str(), 0777) != 0 && errno != EEXIST) {
      return MakeErrnoError("Cannot create " + path.string());
    }
  }
  return OpenBeneath(path, O_RDONLY | O_DIRECTORY);
}

Result<> ConfinedDirectory::CreateDirectories(const fs::path& path) const {
  TRY(OpenOrCreateDirectory(path));
  return {};
}

Result<StagedFile> ConfinedDirectory::StageFile(const fs::path& path) const {
  StagedFile staged_file;
  const auto existing_status = GetStatus(path);
  if (existing_status) {
    if (!S_ISREG(existing_status->st_mode)) {
      return MakeError(code::kInvalidInput, Format("{} is not a regular file.", path.string()));
    }
  } else if (existing_status.error().code != code::kFileNotFound) {
    return std::unexpected(existing_status.error());
  }
  if (!HasEntryName(path)) {
    return MakeError(code::kInvalidInput, Format("{} does not name a file.", path.string()));
  }
  staged_file.parent_ = TRY(OpenOrCreateDirectory(path.parent_path()));
  TRY(CheckWritable(staged_file.parent_, path));
  staged_file.name_ = path.filename();
  // An O_TMPFILE file leaves nothing behind after a crash, but not every file system supports it.
  staged_file.file_ =
      Fd(openat(staged_file.parent_.get(), ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  if (!staged_file.file_ && errno == EOPNOTSUPP) {
    staged_file.staged_name_ = GenerateStagingName();
    staged_file.file_ = Fd(openat(staged_file.parent_.get(), staged_file.staged_name_.c_str(),
                                  O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  }
  if (!staged_file.file_) return MakeErrnoError("Cannot write " + path.string());
  if (existing_status) fchmod(staged_file.fd(), existing_status->st_mode & 0777);
  return staged_file;
}

Result<> ConfinedDirectory::WriteContents(const fs::path& path, std::string_view bytes,
                                          bool is_durable) const {
  StagedFile staged_file = TRY(StageFile(path));
  TRY(WriteAll(staged_file.fd(), bytes));
  return staged_file.Commit(is_durable);
}

Result<> ConfinedDirectory::RemovePath(const fs::path& path) const {
  if (!HasEntryName(path)) {
    return MakeError(code::kInvalidInput, Format("{} does not name a file.", path.string()));
  }
  const auto parent = OpenBeneath(path.parent_path(), O_RDONLY | O_DIRECTORY);
  if (!parent && parent.error().code == code::kFileNotFound) return {};
  if (!parent) return std::unexpected(parent.error());
  TRY(CheckWritable(*parent, path));
  return RemoveAt(parent->get(), path.filename());
}

}  // namespace penstock

#include "workspace/state_migration.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "base/format.h"
#include "base/text.h"
#include "workspace/paths.h"
#include "workspace/state.h"

namespace penstock {
namespace {

// The other subdirectories hold only temporary files.
constexpr auto kMigratedDirectories =
    std::to_array<std::string_view>({kResultsDirectory, kEngineDirectory, "jobs", kCacheDirectory});
constexpr auto kTemporaryDirectories =
    std::to_array<std::string_view>({kStagingDirectory, "fetched"});
// The space that must remain free for the catalog after a copy from another file system.
constexpr uint64_t kFreeSpaceMarginBytes = 16 << 20;

// An I/O or permission error is a failure, since `path` may still hold data.
Result<bool> IsRealDirectory(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return S_ISDIR(status.st_mode);
  if (errno == ENOENT) return false;
  return MakeErrnoError("Cannot read " + path.filename().string());
}

// Appends the regular files under `directory` to `files`, with paths relative to `source`. Symbolic
// links are not followed.
Result<> ListFiles(const ConfinedDirectory& source, const fs::path& directory,
                   std::vector<DirectoryEntry>& files) {
  for (DirectoryEntry& entry : TRY(source.ListEntries(directory))) {
    entry.name = directory / entry.name;
    if (S_ISDIR(entry.status.st_mode)) {
      TRY(ListFiles(source, entry.name, files));
    } else if (S_ISREG(entry.status.st_mode)) {
      files.push_back(std::move(entry));
    }
  }
  return {};
}

Result<std::vector<DirectoryEntry>> ListStoredFiles(const ConfinedDirectory& state) {
  std::vector<DirectoryEntry> files;
  for (const std::string_view name : kMigratedDirectories) {
    if (TRY(IsRealDirectory(state.root() / name))) TRY(ListFiles(state, name, files));
  }
  return files;
}

// Removes the temporary files of copies that were killed before or during `StagedFile::Commit`.
Result<> RemoveStagedFiles(const ConfinedDirectory& state) {
  for (const DirectoryEntry& file : TRY(ListStoredFiles(state))) {
    const std::string name = fs::path(file.name).filename();
    if (name.starts_with(".penstock-") && name.ends_with(".tmp")) TRY(state.RemovePath(file.name));
  }
  return {};
}

// Fails if a component of `path` below `root` is a symbolic link. A running sandbox may have
// replaced a listed directory with one, and a rename through it could move any of the user's files.
Result<Fd> OpenWithoutLinks(const Fd& root, const fs::path& path) {
  Fd directory = TRY(OpenFile(GetDescriptorPath(root.get()) / path, O_PATH | O_DIRECTORY));
  if (GetRealPath(directory.get()) == GetRealPath(root.get()) / path) return directory;
  return MakeError(code::kIoFailed, Format("{} was replaced during the move.", path.string()));
}

// Preserves the modification time, which determines cache expiry.
Result<> CopyFile(const ConfinedDirectory& source, const ConfinedDirectory& destination,
                  const DirectoryEntry& file) {
  const Fd input = TRY(source.OpenForReading(file.name));
  StagedFile output = TRY(destination.StageFile(file.name));
  ssize_t copied_bytes = 0;
  do {
    copied_bytes = TEMP_FAILURE_RETRY(sendfile(output.fd(), input.get(), nullptr, 1 << 30));
  } while (copied_bytes > 0);
  if (copied_bytes < 0) return MakeErrnoError("Cannot copy " + file.name);
  const std::array times = {file.status.st_atim, file.status.st_mtim};
  futimens(output.fd(), times.data());
  return output.Commit(/*is_durable=*/false);
}

Result<> CopyFiles(const ConfinedDirectory& source, const ConfinedDirectory& destination,
                   std::span<const DirectoryEntry> files) {
  uint64_t required_bytes = kFreeSpaceMarginBytes;
  for (const DirectoryEntry& file : files) {
    required_bytes += file.status.st_size;
    TRY(destination.RemovePath(file.name));  // An interrupted migration may have left a copy.
  }
  std::error_code error;
  if (const uint64_t free_bytes = fs::space(destination.root(), error).available;
      free_bytes < required_bytes) {
    return MakeError(
        code::kIoFailed,
        Format("No space left: the move requires {}, and the destination file system has {} free.",
               FormatByteSize(required_bytes), FormatByteSize(free_bytes)));
  }
  for (const DirectoryEntry& file : files) TRY(CopyFile(source, destination, file));
  return {};
}

Result<> MoveFiles(const fs::path& source_path, const fs::path& destination_path) {
  if (!TRY(IsRealDirectory(source_path))) return {};
  const Fd source_root = TRY(OpenFile(source_path, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  const ConfinedDirectory source =
      TRY(ConfinedDirectory::Open(GetDescriptorPath(source_root.get())));
  const std::vector<DirectoryEntry> files = TRY(ListStoredFiles(source));
  TRY(CreatePrivateDirectory(destination_path));
  const ConfinedDirectory destination = TRY(ConfinedDirectory::Open(destination_path));
  TRY(RemoveStagedFiles(destination));
  for (size_t index = 0; index < files.size(); ++index) {
    const fs::path path = files[index].name;
    TRY(destination.CreateDirectories(path.parent_path()));
    const Fd parent = TRY(OpenWithoutLinks(source_root, path.parent_path()));
    const fs::path original_path = GetDescriptorPath(parent.get()) / path.filename();
    if (rename(original_path.c_str(), (destination_path / path).c_str()) == 0) continue;
    if (errno != EXDEV) return MakeErrnoError("Cannot move " + path.string());
    const auto remaining_files = std::span(files).subspan(index);
    TRY(CopyFiles(source, destination, remaining_files));
    if (syncfs(TRY(OpenFile(destination_path, O_RDONLY)).get()) != 0) {
      return MakeErrnoError("Cannot flush " + destination_path.string());
    }
    for (const DirectoryEntry& file : remaining_files) TRY(source.RemovePath(file.name));
    break;
  }
  // The first listing omits a file that was created after it, or whose `stat` call failed.
  if (const auto unmoved_files = TRY(ListStoredFiles(source)); !unmoved_files.empty()) {
    return MakeError(code::kIoFailed,
                     Format("{} was created during the migration.", unmoved_files.front().name));
  }
  for (const std::string_view name : kMigratedDirectories) TRY(source.RemovePath(name));
  for (const std::string_view name : kTemporaryDirectories) TRY(source.RemovePath(name));
  return {};
}

}  // namespace

bool HasUnmigratedData(const fs::path& workspace_directory) {
  const fs::path directory = workspace_directory / kStateLinkDirectory;
  std::error_code error;
  return !fs::is_symlink(directory / kResultsDirectory, error) && HasStoredData(directory);
}

Result<> MigrateState(const Workspace& workspace) {
  const fs::path source_path = workspace.path / kStateLinkDirectory;
  // Completing the migration on an empty mount point would make the real .penstock/ untrusted.
  if (std::error_code error; fs::is_empty(workspace.path, error) && !error) {
    return MakeError(
        code::kFileNotFound,
        Format("{} is empty, so the stored data of the workspace {} cannot be migrated.",
               workspace.path.string(), workspace.name),
        {"If it is a mount point, mount its file system.",
         Format("To continue with no stored data: mkdir {}",
                QuoteShellArgument(source_path.native()))});
  }
  const fs::path destination_path = GetStateDirectory(workspace.id);
  const Result<> move_result = MoveFiles(source_path, destination_path);
  if (move_result) return {};
  return MakeError(
      code::kIoFailed,
      Format("Cannot move the stored data of the workspace {} from {} to {}. {}", workspace.name,
             source_path.string(), destination_path.string(), move_result.error().message),
      {"No data is lost: the next call continues the move.",
       Format("To keep the data on another disk, replace {} with a symbolic link to a "
              "directory there.",
              GetStateRoot().string())});
}

}  // namespace penstock

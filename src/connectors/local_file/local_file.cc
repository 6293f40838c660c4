#include <fcntl.h>

#include <algorithm>

#include "base/confined_directory.h"
#include "base/data_directory.h"
#include "base/format.h"
#include "base/text.h"
#include "connector_api/host_path.h"
#include "storage/entries.h"
#include "storage/escaping_session.h"
#include "storage/paths.h"
#include "storage/syntax.h"
#include "storage/transfer.h"

namespace penstock::connectors::local_file {
namespace {

// Converts the workspace-specific errors of `ConfinedDirectory` to remote path errors.
template <class T>
Result<T> MapToRemoteError(Result<T> result, std::string_view path) {
  if (result) return result;
  if (result.error().code == code::kPathOutsideWorkspace)
    return MakePathOutsideConnectionError(path);
  if (result.error().code == code::kFileNotFound) return MakeRemotePathNotFoundError(path);
  return result;
}

RemoteEntry MakeEntry(const std::string& path, const struct stat& status) {
  RemoteEntry entry = {
      .name = GetLastSegment(path),
      .path = path,
      .is_directory = S_ISDIR(status.st_mode),
      .modified_millis = status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000};
  if (entry.is_directory) return entry;
  entry.size = status.st_size;
  entry.content_type = GuessContentType(path);
  entry.version = GetFileVersion(status);
  return entry;
}

Result<RemoteEntry> MakeEntry(const std::string& path, int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return MakeErrnoError("Cannot read " + path);
  return MakeEntry(path, status);
}

// Copies `size` bytes. Fails if the source's version differs from `version` afterwards.
Result<> CopyFile(int source_fd, int destination_fd, uint64_t size, const std::string& version,
                  const Context& context) {
  ByteCounter counter(size, context);
  TRY(ReadBlocks(source_fd, size, context, [&](std::string_view block) {
    counter.Add(block.size());
    return WriteAll(destination_fd, block);
  }));
  if (TRY(GetFileVersion(source_fd)) != version) return MakeSourceChangedError("The file");
  return {};
}

Result<> CheckNoHomeOverlap(const fs::path& directory) {
  const fs::path home = TRY(DataDirectory::Locate()).root;
  if (!IsPathWithin(home, directory) && !IsPathWithin(directory, home)) return {};
  return MakeError(code::kInvalidSettings,
                   "The connection's directory overlaps Penstock's home, which stores credentials.",
                   {"Set the connection's path to a directory that contains only data."});
}

// Files in these directories are executed on the host or trusted by the broker.
const std::vector<std::string> kProtectedNames = {".git", ".penstock"};

Result<> CheckWritablePath(const fs::path& real_path, std::string_view path) {
  const auto is_protected = [](const fs::path& name) {
    return ContainsString(kProtectedNames, ToLower(name.native()));
  };
  if (std::ranges::none_of(real_path, is_protected)) return {};
  return MakePathOutsideConnectionError(path);
}

class LocalSession final : public StorageSession {
 public:
  explicit LocalSession(ConnectionConfig config) : config_(std::move(config)) {}

  Result<ConnectionTestResult> TestConnection(const Context& /*context*/) override {
    const size_t count = TRY(TRY(OpenRoot()).ListEntries("")).size();
    return ConnectionTestResult{.message = Format("Listed the directory. Entries: {}.", count)};
  }

  Result<> ListDirectory(const std::string& directory,
                         const std::function<bool(RemoteEntry)>& visitor,
                         const Context& context) override {
    const std::string path = TRY(NormalizeRemotePath(directory));
    const ConfinedDirectory root = TRY(OpenRoot());
    const auto visit_entry = [&](const DirectoryEntry& entry) {
      if (!context.CheckActive()) return false;
      const std::string child = JoinRemotePath(path, entry.name);
      const auto status = S_ISLNK(entry.status.st_mode) ? root.GetStatus(child) : entry.status;
      if (!status || !(S_ISREG(status->st_mode) || S_ISDIR(status->st_mode))) return true;
      RemoteEntry remote_entry = MakeEntry(child, *status);
      remote_entry.is_link = S_ISLNK(entry.status.st_mode);
      return visitor(std::move(remote_entry));
    };
    TRY(MapToRemoteError(root.VisitEntries(path, visit_entry), path));
    return context.CheckActive();
  }

  Result<RemoteEntry> Stat(const std::string& input_path, const Context& /*context*/) override {
    const std::string path = TRY(NormalizeRemotePath(input_path));
    return MakeEntry(path, TRY(MapToRemoteError(TRY(OpenRoot()).GetStatus(path), path)));
  }

  Result<> Download(const RemoteEntry& file, int fd, std::optional<uint64_t> max_bytes,
                    const Context& context) override {
    const Fd source = TRY(MapToRemoteError(TRY(OpenRoot()).OpenForReading(file.path), file.path));
    const uint64_t size = std::min(file.size.value_or(0), max_bytes.value_or(UINT64_MAX));
    return CopyFile(source.get(), fd, size, file.version, context);
  }

  Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& input_path,
                             const ReplacePolicy& replace_policy,
                             std::vector<std::string>& /*warnings*/,
                             const Context& context) override {
    const std::string path = TRY(NormalizeRemotePath(input_path));
    TRY(CheckOverwrite(*this, path, replace_policy, context));
    const ConfinedDirectory root = TRY(OpenRoot());
    std::error_code ignored;
    TRY(CheckWritablePath(path, path));
    TRY(CheckWritablePath(
        fs::weakly_canonical(fs::path(config_.GetSetting("path")) / path, ignored), path));
    StagedFile staged = TRY(MapToRemoteError(root.StageFile(path), path));
    TRY(CheckWritablePath(GetRealPath(staged.fd()), path));  // A symlink may have changed.
    TRY(CopyFile(fd, staged.fd(), size, TRY(GetFileVersion(fd)), context));
    TRY(CheckOverwrite(*this, path, replace_policy,
                       context));  // The target may have changed meanwhile.
    TRY(staged.Commit());
    return MakeEntry(path, staged.fd());
  }

 private:
  // Opens the root directory for each call, and validates its real path.
  Result<ConfinedDirectory> OpenRoot() const {
    const ResolvedHostPath resolved_path = FollowTrustedLinks(config_, config_.GetSetting("path"));
    auto root_fd = OpenFile(resolved_path.path, O_PATH | O_DIRECTORY);
    if (!root_fd) {
      return MakeError(
          code::kUnreachable, root_fd.error().message,
          {"Check that the connection's directory exists on the host and is mounted."});
    }
    const fs::path real_path = GetRealPath(root_fd->get());
    TRY(CheckNoHomeOverlap(real_path));
    if (!resolved_path.workspace.empty() &&
        real_path / "" != (resolved_path.path / "").lexically_normal()) {
      return MakeError(
          code::kInvalidSettings,
          "The connection's directory is in a workspace and its path contains a symbolic "
          "link, which an agent could retarget.",
          {"Set the connection's path to the directory's real path."});
    }
    return ConfinedDirectory::Open(GetDescriptorPath(root_fd->get()), kProtectedNames);
  }

  ConnectionConfig config_;
};

}  // namespace

std::vector<ConnectorSpec> Declare() {
  static const std::string kSyntax = AppendStorageSyntax(
#include "connectors/local_file/SYNTAX.md.inc"
  );
  return {{
      .type = "local_file",
      .label = "Local folder",
      .keywords = {"folder", "directory", "local files", "nfs", "disk"},
      .settings = {{.name = "path",
                    .label = "Folder",
                    .help = "A directory on Penstock's host. Access is confined to it.",
                    .kind = SettingKind::kHostDirectory,
                    .required = true}},
      .syntax = kSyntax,
      .open = [](const ConnectionConfig& config,
                 const Context&) -> Result<std::unique_ptr<StorageSession>> {
        return AddNameEscaping(std::make_unique<LocalSession>(config));
      },
  }};
}

}  // namespace penstock::connectors::local_file

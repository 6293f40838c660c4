#include "workspace/state_links.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>

#include "base/format.h"
#include "base/random.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr const char* kClaimAttribute = "user.penstock.state";
// A file in .penstock/ that has the same value as `kClaimAttribute`.
constexpr std::string_view kClaimFile = "state-directory";
constexpr std::string_view kGitignore = ".gitignore";

// Returns an empty string if the attribute is absent or the file system does not support it.
std::string ReadClaimAttribute(const fs::path& workspace_directory) {
  std::array<char, PATH_MAX> value{};
  const ssize_t size =
      getxattr(workspace_directory.c_str(), kClaimAttribute, value.data(), value.size());
  return {value.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Makes the name `entry` available: deletes a link or an empty directory, and renames anything
// else.
Result<> ClearEntryName(const fs::path& entry, const fs::path& display_path) {
  std::error_code error;
  const fs::file_status status = fs::symlink_status(entry, error);
  if (!fs::exists(status)) return {};
  if ((fs::is_symlink(status) ? unlink(entry.c_str()) : rmdir(entry.c_str())) == 0) return {};
  const std::string new_name = Format("{}.untrusted-{}", entry.native(), GenerateRandomHex(4));
  if (rename(entry.c_str(), new_name.c_str()) == 0) return {};
  return MakeErrnoError("Cannot rename " + display_path.string());
}

// Returns a descriptor, so that concurrently replacing .penstock with a link cannot redirect a
// write.
Result<Fd> OpenLinkDirectory(const fs::path& path) {
  std::error_code error;
  if (!fs::is_directory(fs::symlink_status(path, error))) {
    TRY(ClearEntryName(path, path));
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST) {
      return MakeErrnoError("Cannot create " + path.string());
    }
  }
  Fd directory = TRY(OpenFile(path, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  const fs::path open_path = GetDescriptorPath(directory.get());
  if (access(open_path.c_str(), R_OK | W_OK | X_OK) != 0) {
    fs::permissions(open_path, fs::perms::owner_all, fs::perm_options::add, error);
  }
  return directory;
}

// Replaces an entry of any type. It writes in place, so that a killed process leaves no temporary
// file; the next call replaces a partial file.
Result<> ReplaceIfChanged(const ConfinedDirectory& directory, std::string_view name,
                          std::string_view text) {
  if (directory.ReadContents(name, text.size()) == text) return {};
  TRY(directory.RemovePath(name));
  const Fd file = TRY(OpenFile(directory.root() / name, O_WRONLY | O_CREAT | O_EXCL, 0666));
  return WriteAll(file.get(), text);
}

}  // namespace

Result<> WriteGitignore(const ConfinedDirectory& directory) {
  return ReplaceIfChanged(directory, kGitignore, "*\n");
}

Result<> RestoreStateLinks(const Workspace& workspace) {
  const fs::path state_directory = GetStateDirectory(workspace.id);
  if (const std::string& claim = state_directory.native();
      ReadClaimAttribute(workspace.path) != claim) {
    setxattr(workspace.path.c_str(), kClaimAttribute, claim.data(), claim.size(), 0);
  }
  const fs::path link_directory = workspace.path / kStateLinkDirectory;
  const Fd directory = TRY(OpenLinkDirectory(link_directory));
  const fs::path open_path = GetDescriptorPath(directory.get());
  const ConfinedDirectory links = TRY(ConfinedDirectory::Open(open_path));
  TRY(WriteGitignore(links));
  TRY(ReplaceIfChanged(links, kClaimFile, state_directory.native()));
  // The links are relative, so that in a backup of both the data directory and the workspace they
  // resolve to the backup's copy.
  const fs::path relative_state = state_directory.lexically_relative(GetRealPath(directory.get()));
  for (const LinkedDirectory& linked_directory : kLinkedDirectories) {
    const fs::path link = open_path / linked_directory.name;
    const fs::path target = relative_state / linked_directory.name;
    std::error_code error;
    if (fs::read_symlink(link, error) == target) continue;
    TRY(ClearEntryName(link, link_directory / linked_directory.name));
    if (fs::exists(state_directory / linked_directory.name, error) &&
        symlink(target.c_str(), link.c_str()) != 0 && errno != EEXIST) {
      return MakeErrnoError(
          Format("Cannot create the link {}", (link_directory / linked_directory.name).string()));
    }
  }
  return {};
}

Result<std::vector<std::string>> ListUntrustedEntries(const Workspace& workspace) {
  std::vector<std::string> names;
  for (DirectoryEntry& entry :
       TRY(TRY(ConfinedDirectory::Open(workspace.path)).ListEntries(kStateLinkDirectory))) {
    if (entry.name != kGitignore && entry.name != kClaimFile &&
        !std::ranges::contains(kLinkedDirectories, entry.name, &LinkedDirectory::name)) {
      names.push_back(std::move(entry.name));
    }
  }
  return names;
}

std::optional<fs::path> FindStateClaim(const fs::path& workspace_directory) {
  fs::path claim = ReadClaimAttribute(workspace_directory);
  if (claim.empty()) {
    const auto links = ConfinedDirectory::Open(workspace_directory / kStateLinkDirectory);
    if (links) claim = links->ReadContents(kClaimFile, PATH_MAX).value_or("");
  }
  return claim.is_absolute() ? std::optional(claim) : std::nullopt;
}

void RemoveClaimAttribute(const fs::path& workspace_directory) {
  removexattr(workspace_directory.c_str(), kClaimAttribute);
}

}  // namespace penstock

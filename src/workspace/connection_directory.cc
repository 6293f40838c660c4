#include "workspace/connection_directory.h"

#include <fcntl.h>

#include <cstdio>

#include "base/format.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr int kMaxMergeDepth = 32;
constexpr int kMaxNameAttempts = 1000;

// A directory entry: the descriptor of its parent, and its path relative to the workspace root.
struct Entry {
  int parent_fd;
  fs::path path;
};

// Returns an invalid `Fd` if `entry` is not a directory, or is a symbolic link.
Fd OpenDirectory(const Entry& entry) {
  return Fd(openat(entry.parent_fd, entry.path.filename().c_str(),
                   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

Result<Fd> OpenConnectionsDirectory(const ConfinedDirectory& workspace) {
  return OpenFile(workspace.root() / GetConnectionDirectory("").parent_path(),
                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

// Returns false, with errno set to EEXIST, if `target` exists.
bool RenameEntry(const Entry& source, const Entry& target) {
  return renameat2(source.parent_fd, source.path.filename().c_str(), target.parent_fd,
                   target.path.filename().c_str(), RENAME_NOREPLACE) == 0;
}

// Renames `source` to `target`, with `suffix` inserted before the extension. On a name conflict it
// also inserts a number.
Result<fs::path> RenameWithSuffix(const Entry& source, const Entry& target,
                                  std::string_view suffix) {
  for (int attempt = 1; attempt <= kMaxNameAttempts; ++attempt) {
    fs::path path =
        target.path.parent_path() / Format("{}.{}{}{}", target.path.stem().native(), suffix,
                                           attempt == 1 ? "" : Format("-{}", attempt),
                                           target.path.extension().native());
    if (RenameEntry(source, {target.parent_fd, path})) return path;
    if (errno != EEXIST) break;
  }
  return MakeErrnoError(Format("Cannot rename {}", source.path.native()));
}

struct DirectoryMerger {
  const ConfinedDirectory& workspace;
  std::string conflict_suffix;
  DirectoryMove move;

  void MoveEntry(const Entry& source, const Entry& target, int depth) {
    if (const auto move_result = RenameOrMerge(source, target, depth); !move_result) {
      move.warnings.push_back(move_result.error().message);
    }
  }

  Result<> RenameOrMerge(const Entry& source, const Entry& target, int depth) {
    // ENOENT: an earlier attempt moved it, and was interrupted before the catalog recorded that.
    if (RenameEntry(source, target) || errno == ENOENT) {
      move.renames[source.path] = target.path;
      return {};
    }
    if (errno != EEXIST) {
      return MakeErrnoError(
          Format("Cannot move {} to {}", source.path.native(), target.path.native()));
    }
    const Fd source_directory = OpenDirectory(source);
    const Fd target_directory = OpenDirectory(target);
    if (!source_directory || !target_directory || depth == kMaxMergeDepth) {
      const fs::path path = TRY(RenameWithSuffix(source, target, conflict_suffix));
      move.renames[source.path] = path;
      move.warnings.push_back(Format("{} already exists, so {} was moved to {}.",
                                     target.path.native(), source.path.native(), path.native()));
      return {};
    }
    for (const DirectoryEntry& child : TRY(workspace.ListEntries(source.path))) {
      MoveEntry({source_directory.get(), source.path / child.name},
                {target_directory.get(), target.path / child.name}, depth + 1);
    }
    // This removes the directory only if it is empty.
    unlinkat(source.parent_fd, source.path.filename().c_str(), AT_REMOVEDIR);
    return {};
  }
};

}  // namespace

std::string DirectoryMove::MapPath(const std::string& path) const {
  for (fs::path prefix = path; prefix.has_relative_path(); prefix = prefix.parent_path()) {
    if (const auto rename = renames.find(prefix); rename != renames.end()) {
      return rename->second.native() + path.substr(prefix.native().size());
    }
  }
  return path;
}

DirectoryMove MoveConnectionDirectory(const ConfinedDirectory& workspace,
                                      const std::string& old_name, const std::string& new_name) {
  const auto parent = OpenConnectionsDirectory(workspace);
  if (!parent) {
    return {.warnings = {Format("{} was not moved. {}", GetConnectionDirectory(old_name).native(),
                                parent.error().message)}};
  }
  DirectoryMerger merger{.workspace = workspace, .conflict_suffix = "from-" + old_name};
  merger.MoveEntry({parent->get(), GetConnectionDirectory(old_name)},
                   {parent->get(), GetConnectionDirectory(new_name)}, 0);
  return std::move(merger.move);
}

Result<fs::path> RenameToLocalFile(const ConfinedDirectory& workspace, const std::string& name,
                                   const fs::path& file_name) {
  const Fd parent = TRY(OpenConnectionsDirectory(workspace));
  const Fd directory = OpenDirectory({parent.get(), GetConnectionDirectory(name)});
  if (!directory)
    return MakeErrnoError(Format("Cannot open {}", GetConnectionDirectory(name).native()));
  const Entry file{directory.get(), GetConnectionDirectory(name) / file_name};
  return RenameWithSuffix(file, file, "local");
}

}  // namespace penstock

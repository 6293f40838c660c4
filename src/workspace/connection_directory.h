#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/confined_directory.h"

// Rename operations under a workspace's connections/ directory. They never replace a file or follow
// a symbolic link.
namespace penstock {

struct DirectoryMove {
  // The old and new path of each renamed file or directory, relative to the workspace's root.
  std::map<fs::path, fs::path> renames;
  // One warning for each entry that was given a different file name or could not be moved.
  std::vector<std::string> warnings;

  // Returns the new path of the file that was at `path`.
  std::string MapPath(const std::string& path) const;
};

// Moves connections/<old_name> to connections/<new_name>, merging into an existing directory. An
// entry whose name conflicts there is renamed to <stem>.from-<old_name><extension>.
DirectoryMove MoveConnectionDirectory(const ConfinedDirectory& workspace,
                                      const std::string& old_name, const std::string& new_name);

// Renames connections/<name>/<file_name> to <stem>.local<extension>, and returns the new path.
Result<fs::path> RenameToLocalFile(const ConfinedDirectory& workspace, const std::string& name,
                                   const fs::path& file_name);

}  // namespace penstock

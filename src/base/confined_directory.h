#pragma once

#include <sys/stat.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

namespace penstock {

// A file being written, which becomes visible under its name only on `Commit`.
class StagedFile {
 public:
  StagedFile(StagedFile&&) = default;
  ~StagedFile();

  // The descriptor is open for reading and writing.
  int fd() const { return file_.get(); }

  // Atomically replaces any file with the same name. If `is_durable`, calls fsync on the file and
  // on its directory.
  Result<> Commit(bool is_durable = true);

 private:
  friend class ConfinedDirectory;
  StagedFile() = default;

  Fd parent_;
  Fd file_;
  std::string name_;
  std::string staged_name_;  // Empty while the file is an unlinked O_TMPFILE.
};

struct DirectoryEntry {
  std::string name;
  struct stat status;  // From lstat: a symlink is not followed.
};

// A directory with untrusted contents. Paths are relative to it. A path that resolves outside it,
// including through a symlink, fails with `path_outside_workspace`. Thread-safe.
class ConfinedDirectory {
 public:
  // `protected_names` are top-level entries. A write to or below one fails, even through a symlink.
  static Result<ConfinedDirectory> Open(const fs::path& root,
                                        std::vector<std::string> protected_names = {});

  const fs::path& root() const { return root_; }

  // Resolves paths that start with the top-level entry `name` beneath `source` instead, like a
  // read-only bind mount. Call it before sharing the object between threads.
  void MountReadOnly(std::string name, ConfinedDirectory source);

  // Rejects anything but a regular file, so that a FIFO or a device cannot block the reader.
  Result<Fd> OpenForReading(const fs::path& path) const;
  Result<std::string> ReadContents(const fs::path& path, size_t max_bytes) const;
  Result<struct stat> GetStatus(const fs::path& path) const;
  Result<std::vector<DirectoryEntry>> ListEntries(const fs::path& path) const;  // Sorted by name.
  // Like `ListEntries`, but calls stat on one entry at a time and stops when `visitor` returns
  // false.
  Result<> VisitEntries(const fs::path& path,
                        const std::function<bool(DirectoryEntry)>& visitor) const;

  // These three functions create missing parent directories.
  Result<> CreateDirectories(const fs::path& path) const;
  Result<StagedFile> StageFile(const fs::path& path) const;
  Result<> WriteContents(const fs::path& path, std::string_view bytes,
                         bool is_durable = false) const;

  // Removes a file, a symlink, or a directory recursively. Succeeds if `path` does not exist.
  Result<> RemovePath(const fs::path& path) const;

 private:
  ConfinedDirectory() = default;
  Result<Fd> OpenBeneath(const fs::path& path, int flags) const;
  Result<Fd> OpenOrCreateDirectory(const fs::path& path) const;
  Result<> CheckWritable(const Fd& parent, const fs::path& path) const;

  fs::path root_;
  Fd fd_;
  std::vector<std::string> protected_names_;
  std::string mount_name_;
  Fd mount_fd_;  // Closed unless MountReadOnly was called.
};

// Returns "/proc/self/fd/<fd>", for passing an open file to a library that only accepts paths.
fs::path GetDescriptorPath(int fd);

// Returns the current canonical path of an open file or directory, or an empty path on failure.
fs::path GetRealPath(int fd);

}  // namespace penstock

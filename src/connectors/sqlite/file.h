#pragma once

#include <sys/stat.h>

#include <string>

#include "base/files.h"
#include "connector_api/session.h"

namespace penstock::connectors::sqlite {

// The suffix that requests an O_PATH descriptor of the directory, for reading file metadata.
inline constexpr std::string_view kDirectorySuffix = "/";

// The broker's handle to a database file, pinned to its directory. SQLite may open the file, its
// journal, -wal and -shm at any time, and in a workspace the agent may replace any of those names,
// or a parent directory, with a symbolic link. `OpenForWorker` follows no links.
class DatabaseFile {
 public:
  static Result<DatabaseFile> Locate(const ConnectionConfig& config);

  const std::string& name() const { return name_; }
  const struct stat& status() const { return status_; }
  bool in_workspace() const { return in_workspace_; }
  // Returns true if the connection's `path` setting still resolves to this file.
  bool IsCurrent() const;

  // The worker's driver_host::FileProvider. `suffix` is "", "-journal", "-wal", "-shm" or
  // kDirectorySuffix. Only the -shm file, in which readers register, is writable.
  Fd OpenForWorker(std::string_view suffix) const;

 private:
  DatabaseFile() = default;
  Fd OpenOrCreate(const std::string& name, int access_mode) const;

  fs::path configured_path_;
  Fd directory_;
  std::string name_;
  struct stat status_{};
  bool in_workspace_ = false;
};

}  // namespace penstock::connectors::sqlite

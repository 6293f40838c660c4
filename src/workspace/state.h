#pragma once

#include "base/confined_directory.h"
#include "catalog/workspaces.h"

// A workspace's state (results, the DuckDB file, job logs, the spill cache) is stored in the data
// directory under the workspace id, so changes in the workspace's directory cannot affect it.
namespace penstock {

// Subdirectories of a state directory.
inline constexpr std::string_view kResultsDirectory = "results";
inline constexpr std::string_view kStagingDirectory = "staging";
inline constexpr std::string_view kQuarantineDirectory = "quarantine";
inline constexpr std::string_view kEngineDirectory = "engine";
inline constexpr std::string_view kCacheDirectory = "cache";

// Returns $PENSTOCK_HOME/state, the parent of every state directory. It may be a symbolic link.
const fs::path& GetStateRoot();
fs::path GetStateDirectory(std::string_view workspace_id);

// Identifies a state directory's workspace without the catalog, which may be older than the
// directory or belong to another data directory. A state directory is complete once it has a
// record.
struct StateRecord {
  std::string name;
  fs::path path;
  bool is_removed = false;

  bool operator==(const StateRecord&) const = default;
};

// Fails with `file_not_found` if `state_directory` or its record does not exist.
Result<StateRecord> ReadStateRecord(const fs::path& state_directory);

// Creates the missing parts of the state directory, and records the name and path of `workspace` in
// it. No data is migrated into the directory afterwards.
Result<> WriteStateRecord(const Workspace& workspace);

// Keeps the stored data, deletes the cache, and lets another data directory register
// `workspace.path`.
Result<> MarkStateRemoved(const Workspace& workspace);

// Returns whether `state_directory` contains a result or a DuckDB file.
bool HasStoredData(const fs::path& state_directory);

}  // namespace penstock

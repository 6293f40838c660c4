#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/confined_directory.h"
#include "base/mutex.h"
#include "services/connections/authorization.h"

namespace penstock {

struct ListedConnection {
  Connection connection;
  ConnectionStatus status;
};

// Keeps the generated guides and the connections/ directory of each workspace consistent with the
// catalog. Thread-safe.
class GuideWriter {
 public:
  GuideWriter(Catalog& catalog, SecretStore& secrets) : catalog_(catalog), secrets_(secrets) {}

  // Returns the connections of `workspace`, including DUCKDB, and rewrites its guides. Skips a
  // guide that cannot be written, for example because the agent replaced it with a symbolic link.
  Result<std::vector<ListedConnection>> SyncWorkspace(const Workspace& workspace);

  // Moves, writes or removes the guides of a changed connection, in its assigned workspaces and in
  // `former_workspace_ids`. Returns warnings about user files and about a rename from
  // `former_name`.
  std::vector<std::string> SyncConnection(const std::string& connection_id,
                                          const std::string& former_name,
                                          const std::vector<std::string>& former_workspace_ids);

 private:
  Result<std::vector<std::string>> SyncDirectory(const std::string& workspace_id,
                                                 const ConfinedDirectory& workspace,
                                                 std::span<const ListedConnection> connections);

  Catalog& catalog_;
  SecretStore& secrets_;
  // Each serializes changes to the connections/ directories of the workspace ids that hash to it.
  std::array<Mutex, 64> directory_mutexes_;
};

}  // namespace penstock

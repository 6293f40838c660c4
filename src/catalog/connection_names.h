#pragma once

#include <map>

#include "catalog/catalog.h"

// The records that are updated when a connection is renamed. See schema/2/connection_names.sql.
namespace penstock {

struct ConnectionName {
  std::string name;
  int64_t revision = 0;
};

// Returns the workspace's connections, keyed by id. It is cheaper than `ListAssignedConnections`,
// which parses their settings.
Result<std::map<std::string, ConnectionName>> GetAssignedConnectionNames(
    Catalog& catalog, std::string_view workspace_id);

struct ConnectionDirectory {
  std::string connection_id;
  std::string name;
  bool has_guides = false;
  bool mirrors_rules = false;

  bool operator==(const ConnectionDirectory&) const = default;
};

Result<std::vector<ConnectionDirectory>> ListConnectionDirectories(Catalog& catalog,
                                                                   std::string_view workspace_id);
// Also deletes any other connection's record with the same `directory.name`.
Result<> SaveConnectionDirectory(Catalog& catalog, std::string_view workspace_id,
                                 const ConnectionDirectory& directory);

// The connection name and query file that a relation was created under.
struct SourceAlias {
  std::string connection;
  std::string query_file;
};

Result<std::vector<SourceAlias>> FindSourceAliases(Catalog& catalog, std::string_view workspace_id,
                                                   std::string_view connection_id,
                                                   std::string_view query_file);

// The next two functions record a `SourceAlias` for each affected relation, and are idempotent.

// Sets the connection name to `name` in the workspace's runs of `connection_id`.
Result<> RenameRunConnection(Catalog& catalog, std::string_view workspace_id,
                             std::string_view connection_id, std::string_view name);

// Applies `map_path` to the query file and the input file of each stored run of the workspace.
Result<> RenameRunFiles(Catalog& catalog, std::string_view workspace_id,
                        const std::function<std::string(const std::string&)>& map_path);

}  // namespace penstock

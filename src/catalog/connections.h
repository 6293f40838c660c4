#pragma once

#include <map>

#include "catalog/catalog.h"

namespace penstock {

// The storage location of one secret of a connection.
struct CredentialSource {
  std::string store;  // "keyring", "file" or "env"
  // The environment variable's name, or the key in the store. Empty if no secret has been entered.
  std::string reference;

  bool operator==(const CredentialSource&) const = default;
};

struct Connection {
  std::string id;
  std::string name;
  std::string display_name;
  std::string type;
  std::string environment;
  std::map<std::string, std::string, std::less<>> settings;
  std::map<std::string, CredentialSource, std::less<>> credentials;  // Keyed by secret name.
  std::vector<std::string> grants;
  bool enabled = true;
  std::string owner;
  std::string rules;
  int64_t revision = 0;  // Incremented by `SaveConnection`.
};

Result<std::optional<Connection>> FindConnection(Catalog& catalog, std::string_view name_or_id);
Result<std::optional<Connection>> FindAssignedConnection(Catalog& catalog,
                                                         std::string_view workspace_id,
                                                         std::string_view name_or_id);
// Returns whether the connection is assigned to the workspace and its revision equals `revision`.
Result<bool> IsAssignedAtRevision(Catalog& catalog, std::string_view workspace_id,
                                  std::string_view connection_id, int64_t revision);
// Both functions return the connections sorted by name.
Result<std::vector<Connection>> ListConnections(Catalog& catalog);
Result<std::vector<Connection>> ListAssignedConnections(Catalog& catalog,
                                                        std::string_view workspace_id);

Result<> SaveConnection(Catalog& catalog, Connection& connection);
Result<> DeleteConnection(Catalog& catalog, std::string_view id);

Result<std::vector<std::string>> ListAssignedWorkspaceIds(Catalog& catalog,
                                                          std::string_view connection_id);
Result<> SetAssignment(Catalog& catalog, std::string_view connection_id,
                       std::string_view workspace_id, bool is_assigned);

// Returns the distinct `CredentialSource::reference` values of all connections for `store`.
Result<std::vector<std::string>> ListCredentialReferences(Catalog& catalog, std::string_view store);

}  // namespace penstock

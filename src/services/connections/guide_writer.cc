#include "services/connections/guide_writer.h"

#include <set>

#include "base/format.h"
#include "base/text.h"
#include "catalog/connection_names.h"
#include "connectors/registry.h"
#include "workspace/connection_directory.h"
#include "workspace/guides.h"
#include "workspace/paths.h"

namespace penstock {
namespace {

constexpr std::string_view kDuckdbSyntax =
#include "services/connections/DUCKDB_SYNTAX.md.inc"
    ;

void WriteGuide(const ConfinedDirectory& directory, const ListedConnection& entry,
                bool mirrors_rules) {
  const auto& [connection, status] = entry;
  const auto spec = FindConnector(connection.type);
  std::ignore = WriteConnectionGuide(
      directory, {.name = connection.name,
                  .display_name = connection.display_name,
                  .type = connection.type,
                  .status = status.status,
                  .next_action = status.fix,
                  .capabilities = status.capabilities,
                  .syntax = IsDuckdb(connection.name) ? kDuckdbSyntax
                            : spec                    ? (*spec)->syntax
                                                      : "",
                  .rules = mirrors_rules ? std::optional(connection.rules) : std::nullopt});
}

// Synchronizes one workspace's connections/ directory with the catalog. It reads the catalog's
// current state, so it also completes a rename that a crash or a missing directory interrupted.
class DirectorySynchronizer {
 public:
  DirectorySynchronizer(Catalog& catalog, const std::string& workspace_id,
                        const ConfinedDirectory& workspace)
      : catalog_(catalog), workspace_id_(workspace_id), workspace_(workspace) {}

  // Applies renames and unassignments, then writes the guides of `connections`. Returns warnings.
  Result<std::vector<std::string>> Synchronize(std::span<const ListedConnection> connections) {
    assigned_names_ = TRY(GetAssignedConnectionNames(catalog_, workspace_id_));
    for (ConnectionDirectory& directory : TRY(ListConnectionDirectories(catalog_, workspace_id_))) {
      TRY(UpdateDirectory(directory));
      directories_[directory.connection_id] = std::move(directory);
    }
    for (const ListedConnection& entry : connections) {
      if (const auto write_result = WriteGuideFiles(entry); !write_result) {
        warnings_.push_back(write_result.error().message);
      }
    }
    return std::move(warnings_);
  }

 private:
  Result<> UpdateDirectory(ConnectionDirectory& directory) {
    const auto entry = assigned_names_.find(directory.connection_id);
    const ConnectionName* connection = entry == assigned_names_.end() ? nullptr : &entry->second;
    if (connection != nullptr && connection->name == directory.name) return {};
    if (directory.has_guides) {
      RemoveConnectionGuide(workspace_, directory.name, directory.mirrors_rules);
      directory.has_guides = directory.mirrors_rules = false;
      TRY(SaveConnectionDirectory(catalog_, workspace_id_, directory));
    }
    if (connection == nullptr) return {};

    const DirectoryMove move =
        MoveConnectionDirectory(workspace_, directory.name, connection->name);
    warnings_.insert(warnings_.end(), move.warnings.begin(), move.warnings.end());
    directory.name = connection->name;
    return catalog_.RunTransaction([&]() -> Result<> {
      TRY(RenameRunConnection(catalog_, workspace_id_, directory.connection_id, directory.name));
      TRY(RenameRunFiles(catalog_, workspace_id_,
                         [&](const std::string& path) { return move.MapPath(path); }));
      return SaveConnectionDirectory(catalog_, workspace_id_, directory);
    });
  }

  // Renames a user file that a generated guide would overwrite.
  Result<> PreserveUserFile(const std::string& name, std::string_view file_name,
                            std::string_view expected_text = "") {
    if (!HasUserText(workspace_, name, file_name, expected_text)) return {};
    const fs::path path = TRY(RenameToLocalFile(workspace_, name, file_name));
    warnings_.push_back(Format("Penstock generates {}, so the existing file was renamed to {}.",
                               (GetConnectionDirectory(name) / file_name).native(), path.native()));
    return {};
  }

  Result<> WriteGuideFiles(const ListedConnection& entry) {
    const Connection& connection = entry.connection;
    if (IsDuckdb(connection.id)) {
      // DUCKDB has no rules in the catalog, so any text in its RULES.md was written by the user.
      WriteGuide(workspace_, entry, !HasUserText(workspace_, connection.name, "RULES.md"));
      return {};
    }
    // If `entry` has an outdated revision, the call that changed the connection writes the guides.
    const auto current = assigned_names_.find(connection.id);
    if (current == assigned_names_.end() || current->second.revision != connection.revision)
      return {};

    const ConnectionDirectory stored_directory = directories_[connection.id];
    ConnectionDirectory directory{connection.id, connection.name, true,
                                  stored_directory.mirrors_rules};
    if (!stored_directory.has_guides) {
      TRY(PreserveUserFile(connection.name, "README.md"));
      TRY(PreserveUserFile(connection.name, "SYNTAX.md"));
    }
    if (!stored_directory.mirrors_rules) {
      if (!connection.rules.empty()) {
        TRY(PreserveUserFile(connection.name, "RULES.md", connection.rules));
      }
      directory.mirrors_rules =
          !HasUserText(workspace_, connection.name, "RULES.md", connection.rules);
      if (!directory.mirrors_rules && !stored_directory.has_guides) {
        warnings_.push_back(Format(
            "{0}/RULES.md has text, which is kept, but {1} has no rules. To use that text as its "
            "rules: `penstock connections edit {1} --rules-file FILE`.",
            GetConnectionDirectory(connection.name).native(), connection.name));
      }
    }
    if (stored_directory.name.empty()) {
      TRY(RenameRunConnection(catalog_, workspace_id_, connection.id, connection.name));
    }
    const bool writes_rules = directory.mirrors_rules;
    // Without rules in the catalog, text that is later added to RULES.md belongs to the user.
    if (connection.rules.empty()) directory.mirrors_rules = false;
    if (directory != stored_directory)
      TRY(SaveConnectionDirectory(catalog_, workspace_id_, directory));
    WriteGuide(workspace_, entry, writes_rules);
    return {};
  }

  Catalog& catalog_;
  const std::string& workspace_id_;
  const ConfinedDirectory& workspace_;
  // Both maps are keyed by connection id.
  std::map<std::string, ConnectionName> assigned_names_;
  std::map<std::string, ConnectionDirectory> directories_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::vector<std::string>> GuideWriter::SyncDirectory(
    const std::string& workspace_id, const ConfinedDirectory& workspace,
    std::span<const ListedConnection> connections) {
  Mutex& mutex =
      directory_mutexes_[std::hash<std::string>()(workspace_id) % directory_mutexes_.size()];
  const MutexLock lock(mutex);
  return DirectorySynchronizer(catalog_, workspace_id, workspace).Synchronize(connections);
}

Result<std::vector<ListedConnection>> GuideWriter::SyncWorkspace(const Workspace& workspace) {
  std::vector<ListedConnection> connections;
  for (Connection& connection : TRY(ListAssignedConnections(catalog_, workspace.id))) {
    ConnectionStatus status = GetConnectionStatus(secrets_, connection);
    connections.push_back({std::move(connection), std::move(status)});
  }
  connections.push_back({{.id = std::string(kDuckdbName),
                          .name = std::string(kDuckdbName),
                          .display_name = "Workspace DuckDB",
                          .type = "duckdb"},
                         {.status = "available", .capabilities = {"test", "describe", "query"}}});

  const ConfinedDirectory directory = TRY(OpenWorkspace(workspace));
  std::ignore = WriteWorkspaceGuides(directory);
  std::ignore = SyncDirectory(workspace.id, directory, connections);
  return connections;
}

std::vector<std::string> GuideWriter::SyncConnection(
    const std::string& connection_id, const std::string& former_name,
    const std::vector<std::string>& former_workspace_ids) {
  const auto connection = FindConnection(catalog_, connection_id);
  const auto assigned_ids = ListAssignedWorkspaceIds(catalog_, connection_id);
  if (!connection || !assigned_ids) return {};
  std::vector<ListedConnection> entries;
  if (*connection && !assigned_ids->empty()) {
    entries.push_back({**connection, GetConnectionStatus(secrets_, **connection)});
  }
  std::set<std::string> workspace_ids(former_workspace_ids.begin(), former_workspace_ids.end());
  workspace_ids.insert(assigned_ids->begin(), assigned_ids->end());

  std::vector<std::string> warnings;
  if (*connection && (*connection)->name != former_name && !former_workspace_ids.empty()) {
    warnings.push_back(
        Format("Relations keep their names, and files move to connections/{}/. Update the scripts, "
               "jobs and SQL that contain the name {} or its paths.",
               (*connection)->name, former_name));
  }
  for (const std::string& id : workspace_ids) {
    const auto directory = OpenWorkspace(catalog_, id);
    if (!directory) continue;
    const auto result = SyncDirectory(id, *directory, entries);
    for (const std::string& warning : result ? *result : std::vector{result.error().message}) {
      const auto workspace = FindWorkspace(catalog_, id).value_or(std::nullopt);
      warnings.push_back(
          Format("In the workspace {}: {}", workspace ? workspace->name : id, warning));
    }
  }
  return warnings;
}

}  // namespace penstock

#include "catalog/connections.h"

#include "base/context.h"
#include "base/format.h"
#include "base/json.h"
#include "base/text.h"
#include "catalog/lookup_cache.h"

namespace penstock {
namespace {

std::string BuildSelectStatement(std::string_view clauses) {
  return "SELECT id, name, display_name, type, environment, settings, credentials, grants, "
         "enabled, owner, rules, revision FROM connections " +
         std::string(clauses);
}

Connection ReadConnection(const Row& row) {
  Connection connection{.id = row.GetText(0),
                        .name = row.GetText(1),
                        .display_name = row.GetText(2),
                        .type = row.GetText(3),
                        .environment = row.GetText(4),
                        .grants = SplitString(row.GetText(7), ','),
                        .enabled = row.GetInteger(8) != 0,
                        .owner = row.GetText(9),
                        .rules = row.GetText(10),
                        .revision = row.GetInteger(11)};
  const Json settings = ParseJson(row.GetText(5)).value_or(Json());
  for (const auto& [key, value] : settings.items())
    connection.settings[key] = GetString(settings, key);
  const Json credentials = ParseJson(row.GetText(6)).value_or(Json());
  for (const auto& [name, source] : credentials.items()) {
    connection.credentials[name] = {GetString(source, "store"), GetString(source, "reference")};
  }
  return connection;
}

}  // namespace

Result<std::optional<Connection>> FindConnection(Catalog& catalog, std::string_view name_or_id) {
  return catalog.QueryOne(BuildSelectStatement("WHERE id = ?1 OR name = ?1"), {name_or_id},
                          ReadConnection);
}

Result<std::optional<Connection>> FindAssignedConnection(Catalog& catalog,
                                                         std::string_view workspace_id,
                                                         std::string_view name_or_id) {
  static LookupCache<Connection> cache;
  return cache.FindOrLoad(catalog, Format("{} {}", workspace_id, ToLower(name_or_id)), [&] {
    return catalog.QueryOne(
        BuildSelectStatement("WHERE (id = ?1 OR name = ?1) AND EXISTS (SELECT 1 FROM assignments "
                             "WHERE workspace_id = ?2 AND connection_id = id)"),
        {name_or_id, workspace_id}, ReadConnection);
  });
}

Result<bool> IsAssignedAtRevision(Catalog& catalog, std::string_view workspace_id,
                                  std::string_view connection_id, int64_t revision) {
  static LookupCache<int64_t> cache;
  return revision ==
         TRY(cache.FindOrLoad(catalog, Format("{} {}", workspace_id, connection_id), [&] {
           return catalog.QueryOne(
               "SELECT revision FROM assignments JOIN connections ON id = connection_id "
               "WHERE workspace_id = ? AND connection_id = ?",
               {workspace_id, connection_id}, [](const Row& row) { return row.GetInteger(0); });
         }));
}

Result<std::vector<Connection>> ListConnections(Catalog& catalog) {
  return catalog.QueryAll(BuildSelectStatement("ORDER BY name"), {}, ReadConnection);
}

Result<std::vector<Connection>> ListAssignedConnections(Catalog& catalog,
                                                        std::string_view workspace_id) {
  return catalog.QueryAll(
      BuildSelectStatement(
          "JOIN assignments ON connection_id = id WHERE workspace_id = ? ORDER BY name"),
      {workspace_id}, ReadConnection);
}

Result<> SaveConnection(Catalog& catalog, Connection& connection) {
  Json settings = Json::object();
  for (const auto& [key, value] : connection.settings) settings[key] = value;
  Json credentials = Json::object();
  for (const auto& [name, source] : connection.credentials) {
    credentials[name] = {{"store", source.store}, {"reference", source.reference}};
  }
  TRY(catalog.Execute(
      "INSERT INTO connections (id, name, display_name, type, environment, settings, credentials, "
      "grants, enabled, owner, rules, revision, created_at) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13) ON CONFLICT (id) DO UPDATE "
      "SET name = ?2, display_name = ?3, environment = ?5, settings = ?6, credentials = ?7, "
      "grants = ?8, enabled = ?9, owner = ?10, rules = ?11, revision = ?12",
      {connection.id, connection.name, connection.display_name, connection.type,
       connection.environment, SerializeJson(settings), SerializeJson(credentials),
       JoinStrings(connection.grants, ","), int64_t{connection.enabled}, connection.owner,
       connection.rules, connection.revision + 1, GetUnixMillis()}));
  ++connection.revision;
  return {};
}

Result<> DeleteConnection(Catalog& catalog, std::string_view id) {
  return catalog.Execute("DELETE FROM connections WHERE id = ?", {id});
}

Result<std::vector<std::string>> ListAssignedWorkspaceIds(Catalog& catalog,
                                                          std::string_view connection_id) {
  return catalog.QueryAll("SELECT workspace_id FROM assignments WHERE connection_id = ?",
                          {connection_id}, ReadFirstColumnText);
}

Result<> SetAssignment(Catalog& catalog, std::string_view connection_id,
                       std::string_view workspace_id, bool is_assigned) {
  return catalog.Execute(
      is_assigned ? "INSERT OR IGNORE INTO assignments (connection_id, workspace_id) VALUES (?, ?)"
                  : "DELETE FROM assignments WHERE connection_id = ? AND workspace_id = ?",
      {connection_id, workspace_id});
}

Result<std::vector<std::string>> ListCredentialReferences(Catalog& catalog,
                                                          std::string_view store) {
  return catalog.QueryAll(
      "SELECT DISTINCT value ->> 'reference' FROM connections, json_each(credentials) "
      "WHERE instr(credentials, ?1) AND value ->> 'store' = ?1",
      {store}, ReadFirstColumnText);
}

}  // namespace penstock

#include "catalog/connection_names.h"

#include "base/format.h"

namespace penstock {
namespace {

// Records the current connection name and query file of each relation whose run meets `condition`.
Result<> AddSourceAliases(Catalog& catalog, std::string_view condition, SqlValues values) {
  return catalog.Execute(
      Format("INSERT OR IGNORE INTO source_aliases SELECT workspace_id, connection_id, query_file, "
             "connection, query_file FROM runs WHERE {} AND kind = 'pinned'",
             condition),
      values);
}

}  // namespace

Result<std::map<std::string, ConnectionName>> GetAssignedConnectionNames(
    Catalog& catalog, std::string_view workspace_id) {
  std::map<std::string, ConnectionName> names;
  TRY(catalog.ForEachRow(
      "SELECT id, name, revision FROM assignments JOIN connections ON id = connection_id "
      "WHERE workspace_id = ?",
      {workspace_id},
      [&](const Row& row) { names[row.GetText(0)] = {row.GetText(1), row.GetInteger(2)}; }));
  return names;
}

Result<std::vector<ConnectionDirectory>> ListConnectionDirectories(Catalog& catalog,
                                                                   std::string_view workspace_id) {
  return catalog.QueryAll(
      "SELECT connection_id, name, has_pages, mirrors_rules FROM connection_directories "
      "WHERE workspace_id = ?",
      {workspace_id}, [](const Row& row) {
        return ConnectionDirectory{.connection_id = row.GetText(0),
                                   .name = row.GetText(1),
                                   .has_guides = row.GetInteger(2) != 0,
                                   .mirrors_rules = row.GetInteger(3) != 0};
      });
}

Result<> SaveConnectionDirectory(Catalog& catalog, std::string_view workspace_id,
                                 const ConnectionDirectory& directory) {
  return catalog.Execute("REPLACE INTO connection_directories VALUES (?, ?, ?, ?, ?)",
                         {workspace_id, directory.connection_id, directory.name,
                          int64_t{directory.has_guides}, int64_t{directory.mirrors_rules}});
}

Result<std::vector<SourceAlias>> FindSourceAliases(Catalog& catalog, std::string_view workspace_id,
                                                   std::string_view connection_id,
                                                   std::string_view query_file) {
  return catalog.QueryAll(
      "SELECT former_connection, former_query_file FROM source_aliases "
      "WHERE workspace_id = ? AND connection_id = ? AND query_file = ?",
      {workspace_id, connection_id, query_file}, [](const Row& row) {
        return SourceAlias{.connection = row.GetText(0), .query_file = row.GetText(1)};
      });
}

Result<> RenameRunConnection(Catalog& catalog, std::string_view workspace_id,
                             std::string_view connection_id, std::string_view name) {
  constexpr std::string_view kCondition =
      "workspace_id = ?1 AND connection <> ?3 AND connection_id = ?2";
  catalog.FlushDeferredWrites();
  TRY(AddSourceAliases(catalog, kCondition, {workspace_id, connection_id, name}));
  return catalog.Execute(Format("UPDATE runs SET connection = ?3 WHERE {}", kCondition),
                         {workspace_id, connection_id, name});
}

Result<> RenameRunFiles(Catalog& catalog, std::string_view workspace_id,
                        const std::function<std::string(const std::string&)>& map_path) {
  constexpr std::string_view kCondition =
      "workspace_id = ?1 AND query_file = ?2 AND relation_name <> ''";
  for (const std::string& path : TRY(catalog.QueryAll(
           "SELECT DISTINCT query_file FROM runs WHERE workspace_id = ? AND relation_name <> ''",
           {workspace_id}, ReadFirstColumnText))) {
    const std::string new_path = map_path(path);
    if (new_path == path) continue;
    TRY(AddSourceAliases(catalog, kCondition, {workspace_id, path}));
    TRY(catalog.Execute(Format("UPDATE runs SET query_file = ?3 WHERE {}", kCondition),
                        {workspace_id, path, new_path}));
    TRY(catalog.Execute(
        "UPDATE OR REPLACE source_aliases SET query_file = ?3 WHERE workspace_id = ?1 AND "
        "query_file = ?2",
        {workspace_id, path, new_path}));
  }

  const auto input_files = TRY(catalog.QueryAll(
      "SELECT id, arguments ->> 'input_file' AS path FROM runs "
      "WHERE workspace_id = ? AND kind = 'pinned' AND path IS NOT NULL",
      {workspace_id}, [](const Row& row) { return std::pair(row.GetText(0), row.GetText(1)); }));
  for (const auto& [run_id, path] : input_files) {
    TRY(catalog.Execute(
        "UPDATE runs SET arguments = json_set(arguments, '$.input_file', ?) WHERE id = ?",
        {map_path(path), run_id}));
  }
  return {};
}

}  // namespace penstock

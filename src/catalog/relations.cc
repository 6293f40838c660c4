#include "catalog/relations.h"

#include <set>

#include "base/context.h"
#include "base/format.h"
#include "catalog/usage.h"

namespace penstock {
namespace {

constexpr std::string_view kColumnList =
    "workspace_id, name, run_id, source_key, bytes, expires, used_at, parts, projection";

Relation ReadRelation(const Row& row) {
  return {.workspace_id = row.GetText(0),
          .name = row.GetText(1),
          .run_id = row.GetText(2),
          .source_key = row.GetText(3),
          .size_bytes = row.GetInteger(4),
          .expires = row.GetInteger(5) != 0,
          .used_at = row.GetInteger(6),
          .part_count = row.GetInteger(7),
          .projection = row.GetText(8)};
}

}  // namespace

Result<std::optional<Relation>> FindRelation(Catalog& catalog, std::string_view workspace_id,
                                             std::string_view name) {
  return catalog.QueryOne(
      Format("SELECT {} FROM relations WHERE workspace_id = ? AND name = ?", kColumnList),
      {workspace_id, name}, ReadRelation);
}

Result<std::vector<Relation>> ListRelations(Catalog& catalog, std::string_view workspace_id) {
  return catalog.QueryAll(
      Format("SELECT {} FROM relations WHERE workspace_id = ? ORDER BY name", kColumnList),
      {workspace_id}, ReadRelation);
}

Result<int64_t> GetStoredBytes(Catalog& catalog, std::string_view workspace_id) {
  return TRY(catalog.QueryOne("SELECT sum(bytes) FROM relations WHERE workspace_id = ?",
                              {workspace_id}, [](const Row& row) { return row.GetInteger(0); }))
      .value_or(0);
}

Result<> MarkRelationUsed(Catalog& catalog, std::string_view workspace_id, std::string_view name) {
  return catalog.Execute(
      "UPDATE relations SET used_at = ? WHERE workspace_id = ? AND name = ? AND expires",
      {GetUnixMillis(), workspace_id, name});
}

Result<std::optional<std::string>> FindLatestRunId(Catalog& catalog, std::string_view workspace_id,
                                                   std::string_view query_file) {
  return catalog.QueryOne(
      "SELECT id FROM runs WHERE workspace_id = ? AND query_file = ? AND relation_name <> '' "
      "ORDER BY started_at DESC LIMIT 1",
      {workspace_id, query_file}, ReadFirstColumnText);
}

Result<bool> IsRunOfOtherConnection(Catalog& catalog, std::string_view run_id,
                                    std::string_view connection_id) {
  return TRY(catalog.QueryOne(
                 "SELECT 1 FROM runs JOIN connections ON connections.id = connection_id "
                 "WHERE runs.id = ? AND connection_id <> ?",
                 {run_id, connection_id}, ReadFirstColumnText))
      .has_value();
}

Result<> SaveRelation(Catalog& catalog, const Relation& relation) {
  return catalog.Execute(
      Format("INSERT INTO relations ({0}) VALUES ({1}) ON CONFLICT DO UPDATE SET ({0}) = ({1})",
             kColumnList, "?1,?2,?3,?4,?5,?6,?7,?8,?9"),
      {relation.workspace_id, relation.name, relation.run_id, relation.source_key,
       relation.size_bytes, int64_t{relation.expires}, relation.used_at, relation.part_count,
       relation.projection});
}

Result<> DeleteRelation(Catalog& catalog, std::string_view workspace_id, std::string_view name) {
  return catalog.Execute("DELETE FROM relations WHERE workspace_id = ? AND name = ?",
                         {workspace_id, name});
}

Result<std::optional<UserObject>> FindUserObject(Catalog& catalog, std::string_view workspace_id,
                                                 std::string_view name, bool is_macro) {
  return catalog.QueryOne(
      "SELECT name, kind, run_id, definition FROM user_objects "
      "WHERE workspace_id = ? AND name = ? AND (kind = 'macro') = ?",
      {workspace_id, name, int64_t{is_macro}}, [](const Row& row) {
        return UserObject{row.GetText(0), row.GetText(1), row.GetText(2), row.GetText(3)};
      });
}

Result<bool> IsUserObjectLimitReached(Catalog& catalog, std::string_view workspace_id) {
  const CatalogUsage usage = TRY(GetCatalogUsage(catalog, workspace_id, "user_objects"));
  return usage.byte_count >= usage.max_bytes;
}

Result<> SaveUserObject(Catalog& catalog, std::string_view workspace_id, const UserObject& object) {
  const bool is_full = TRY(IsUserObjectLimitReached(catalog, workspace_id));
  // Tables and views are only updated here. `SetUserTables` inserts and deletes them.
  return catalog.Execute(object.kind == "macro" && !is_full
                             ? "INSERT INTO user_objects VALUES (?1,?2,?3,?4,?5) "
                               "ON CONFLICT DO UPDATE SET name = ?2, run_id = ?4, definition = ?5"
                             : "UPDATE user_objects SET run_id = ?4, definition = ?5 "
                               "WHERE workspace_id = ?1 AND name = ?2 AND kind = ?3",
                         {workspace_id, object.name, object.kind, object.run_id,
                          is_full ? "" : std::string_view(object.definition)});
}

Result<> SetUserTables(Catalog& catalog, std::string_view workspace_id,
                       const std::vector<UserObject>& current_objects) {
  using Key = std::pair<std::string, std::string>;
  std::set<Key> removed_keys;
  TRY(catalog.ForEachRow(
      "SELECT name, kind FROM user_objects WHERE workspace_id = ? AND kind <> 'macro'",
      {workspace_id},
      [&](const Row& row) { removed_keys.emplace(row.GetText(0), row.GetText(1)); }));
  std::vector<const UserObject*> added_objects;
  for (const UserObject& object : current_objects) {
    if (removed_keys.erase({object.name, object.kind}) == 0) added_objects.push_back(&object);
  }
  for (const auto& [name, kind] : removed_keys) {
    TRY(catalog.Execute("DELETE FROM user_objects WHERE workspace_id = ? AND name = ? AND kind = ?",
                        {workspace_id, name, kind}));
  }
  for (const UserObject* object : added_objects) {
    if (TRY(IsUserObjectLimitReached(catalog, workspace_id))) break;
    TRY(catalog.Execute("INSERT OR IGNORE INTO user_objects VALUES (?,?,?,'','')",
                        {workspace_id, object->name, object->kind}));
  }
  return {};
}

}  // namespace penstock

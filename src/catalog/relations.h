#pragma once

#include "catalog/catalog.h"

namespace penstock {

// Maps a name in a workspace's DuckDB to a stored result. See schema/1/results.sql.
struct Relation {
  std::string workspace_id;
  std::string name;
  std::string run_id;
  std::string source_key;
  int64_t size_bytes = 0;
  bool expires = false;
  int64_t used_at = 0;
  int64_t part_count = 0;
  std::string projection;
};

// `name` is matched case-insensitively.
Result<std::optional<Relation>> FindRelation(Catalog& catalog, std::string_view workspace_id,
                                             std::string_view name);
// Returns the relations sorted by name.
Result<std::vector<Relation>> ListRelations(Catalog& catalog, std::string_view workspace_id);
Result<int64_t> GetStoredBytes(Catalog& catalog, std::string_view workspace_id);
Result<> MarkRelationUsed(Catalog& catalog, std::string_view workspace_id, std::string_view name);
// Returns the id of the latest run that stored a result from `query_file`.
Result<std::optional<std::string>> FindLatestRunId(Catalog& catalog, std::string_view workspace_id,
                                                   std::string_view query_file);
// Returns whether the run `run_id` read a connection that still exists and is not `connection_id`.
Result<bool> IsRunOfOtherConnection(Catalog& catalog, std::string_view run_id,
                                    std::string_view connection_id);
// Only `ResultStore` may call these two, because it keeps the files and the views consistent.
Result<> SaveRelation(Catalog& catalog, const Relation& relation);
Result<> DeleteRelation(Catalog& catalog, std::string_view workspace_id, std::string_view name);

// A table, view or macro that the agent created in its DuckDB.
struct UserObject {
  std::string name;
  std::string kind;
  std::string run_id;
  std::string definition;
};

// Finds the macro `name` if `is_macro` is true, and otherwise the table or view `name`.
Result<std::optional<UserObject>> FindUserObject(Catalog& catalog, std::string_view workspace_id,
                                                 std::string_view name, bool is_macro = false);
// While this returns true, `SaveUserObject` and `SetUserTables` add no objects or definitions.
Result<bool> IsUserObjectLimitReached(Catalog& catalog, std::string_view workspace_id);
Result<> SaveUserObject(Catalog& catalog, std::string_view workspace_id, const UserObject& object);
// Replaces the workspace's tables and views with `current_objects`. An object that is already
// recorded keeps its `run_id` and `definition`.
Result<> SetUserTables(Catalog& catalog, std::string_view workspace_id,
                       const std::vector<UserObject>& current_objects);

}  // namespace penstock

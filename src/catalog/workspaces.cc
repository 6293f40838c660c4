#include "catalog/workspaces.h"

#include "base/context.h"
#include "base/text.h"
#include "catalog/lookup_cache.h"

namespace penstock {
namespace {

std::string BuildSelectStatement(std::string_view clauses) {
  return "SELECT id, name, path, owner, network, quota_bytes, revision FROM workspaces " +
         std::string(clauses);
}

Workspace ReadWorkspace(const Row& row) {
  return {.id = row.GetText(0),
          .name = row.GetText(1),
          .path = row.GetText(2),
          .owner = row.GetText(3),
          .network = row.GetInteger(4) != 0,
          .quota_bytes = row.GetInteger(5),
          .revision = row.GetInteger(6)};
}

}  // namespace

Result<std::optional<Workspace>> FindWorkspace(Catalog& catalog, std::string_view name_or_id) {
  static LookupCache<Workspace> cache;
  return cache.FindOrLoad(catalog, ToLower(name_or_id), [&] {
    return catalog.QueryOne(BuildSelectStatement("WHERE id = ?1 OR name = ?1"), {name_or_id},
                            ReadWorkspace);
  });
}

Result<std::optional<Workspace>> FindEnclosingWorkspace(Catalog& catalog, const fs::path& path) {
  const std::string directory = path.lexically_normal().string() + "/";
  return catalog.QueryOne(BuildSelectStatement("WHERE instr(?, path || '/') = 1"), {directory},
                          ReadWorkspace);
}

Result<std::vector<Workspace>> ListWorkspaces(Catalog& catalog) {
  return catalog.QueryAll(BuildSelectStatement("ORDER BY name"), {}, ReadWorkspace);
}

Result<> SaveWorkspace(Catalog& catalog, const Workspace& workspace) {
  return catalog.Execute(
      "INSERT INTO workspaces (id, name, path, owner, network, quota_bytes, revision, created_at) "
      "VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE "
      "SET name = ?2, path = ?3, owner = ?4, network = ?5, quota_bytes = ?6, revision = ?7",
      {workspace.id, workspace.name, workspace.path.native(), workspace.owner,
       int64_t{workspace.network}, workspace.quota_bytes, workspace.revision, GetUnixMillis()});
}

Result<> DeleteWorkspace(Catalog& catalog, std::string_view id) {
  return catalog.Execute("DELETE FROM workspaces WHERE id = ?", {id});
}

}  // namespace penstock

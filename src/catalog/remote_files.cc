#include "catalog/remote_files.h"

#include "base/context.h"
#include "catalog/usage.h"

namespace penstock {

Result<std::string> GetRecordedRemoteVersion(Catalog& catalog, const RemoteFileKey& file) {
  const auto version = TRY(catalog.QueryOne(
      "SELECT version FROM remote_files WHERE workspace_id = ? AND connection_id = ? AND path = ?",
      {file.workspace_id, file.connection_id, file.path}, ReadFirstColumnText));
  return version.value_or("");
}

Result<> RecordRemoteVersion(Catalog& catalog, const RemoteFileKey& file,
                             std::string_view version) {
  // Above `max_bytes` the oldest records are deleted, so replacing those files requires
  // --overwrite.
  while (true) {
    const CatalogUsage usage = TRY(GetCatalogUsage(catalog, file.workspace_id, "remote_files"));
    if (usage.byte_count <= usage.max_bytes) break;
    TRY(catalog.Execute(
        "DELETE FROM remote_files WHERE workspace_id = ?1 AND (connection_id, path) IN (SELECT "
        "connection_id, path FROM remote_files WHERE workspace_id = ?1 ORDER BY saved_at LIMIT 16)",
        {file.workspace_id}));
  }
  return catalog.Execute(
      "INSERT INTO remote_files (workspace_id, connection_id, path, version, saved_at) "
      "VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET version = ?4, saved_at = ?5",
      {file.workspace_id, file.connection_id, file.path, version, GetUnixMillis()});
}

}  // namespace penstock

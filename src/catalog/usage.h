#pragma once

#include "catalog/catalog.h"

// What one workspace stores in the catalog, which all workspaces share. See schema/2/usage.sql.
namespace penstock {

struct CatalogUsage {
  int64_t row_count = 0;
  int64_t byte_count = 0;
  int64_t max_bytes = 0;  // The same for each kind: the workspace's quota, clamped to 8 to 64 MiB.
};

// `kind` is "history", "pinned", "user_objects" or "remote_files".
Result<CatalogUsage> GetCatalogUsage(Catalog& catalog, std::string_view workspace_id,
                                     std::string_view kind);

}  // namespace penstock

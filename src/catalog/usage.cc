#include "catalog/usage.h"

#include <algorithm>

namespace penstock {

Result<CatalogUsage> GetCatalogUsage(Catalog& catalog, std::string_view workspace_id,
                                     std::string_view kind) {
  const auto read_usage = [](const Row& row) {
    return CatalogUsage{.row_count = row.GetInteger(0),
                        .byte_count = row.GetInteger(1),
                        .max_bytes = std::clamp<int64_t>(row.GetInteger(2), 8 << 20, 64 << 20)};
  };
  return TRY(catalog.QueryOne(
                 "SELECT row_count, byte_count, quota_bytes FROM workspaces "
                 "LEFT JOIN workspace_usage ON workspace_id = id AND kind = ? WHERE id = ?",
                 {kind, workspace_id}, read_usage))
      .value_or(CatalogUsage());
}

}  // namespace penstock

#pragma once

#include "catalog/catalog.h"

namespace penstock {

struct Workspace {
  std::string id;
  std::string name;
  fs::path path;  // Absolute, with symbolic links resolved.
  std::string owner;
  bool network = false;
  int64_t quota_bytes = int64_t{50} << 30;  // The size limit of the stored results.
  int64_t revision = 1;                     // Incremented by each change of the fields above.

  bool operator==(const Workspace&) const = default;
};

Result<std::optional<Workspace>> FindWorkspace(Catalog& catalog, std::string_view name_or_id);
// Returns the workspace whose directory equals or contains the absolute `path`.
Result<std::optional<Workspace>> FindEnclosingWorkspace(Catalog& catalog, const fs::path& path);
Result<std::vector<Workspace>> ListWorkspaces(Catalog& catalog);
Result<> SaveWorkspace(Catalog& catalog, const Workspace& workspace);
Result<> DeleteWorkspace(Catalog& catalog, std::string_view id);

}  // namespace penstock

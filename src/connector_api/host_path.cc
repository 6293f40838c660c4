#include "connector_api/host_path.h"

#include <deque>

namespace penstock {

ResolvedHostPath FollowTrustedLinks(const ConnectionConfig& config, const fs::path& path) {
  constexpr int kMaxLinks = 40;
  ResolvedHostPath resolved{"/"};
  std::deque<fs::path> remaining_parts(path.begin(), path.end());
  for (int link_count = 0; !remaining_parts.empty();) {
    const fs::path next_path = resolved.path / remaining_parts.front();
    remaining_parts.pop_front();
    if (!resolved.workspace.empty()) {
      resolved.path = next_path;
      continue;
    }
    std::error_code read_error;
    const fs::path link_target = fs::read_symlink(next_path, read_error);
    if (!read_error && ++link_count <= kMaxLinks) {
      remaining_parts.insert(remaining_parts.begin(), link_target.begin(), link_target.end());
      continue;
    }
    resolved.path = next_path.lexically_normal();
    if (config.find_enclosing_workspace &&
        !config.find_enclosing_workspace(resolved.path).empty()) {
      resolved.workspace = resolved.path;
    }
  }
  return resolved;
}

}  // namespace penstock

#include "services/files/spill_cache.h"

#include <algorithm>

#include "workspace/paths.h"
#include "workspace/state.h"

namespace penstock {
namespace {

constexpr size_t kMaxCacheFiles = 200;
constexpr off_t kMaxCacheBytes = 1 << 30;

}  // namespace

fs::path GetCachePath(std::string_view name) {
  return fs::path(kStateLinkDirectory) / kCacheDirectory / name;
}

Result<StagedFile> StageCacheFile(const Workspace& workspace, std::string_view name) {
  const ConfinedDirectory state = TRY(OpenStateDirectory(workspace));
  const fs::path directory = kCacheDirectory;
  auto entries = state.ListEntries(directory).value_or(std::vector<DirectoryEntry>());
  std::ranges::sort(entries, std::greater(), [](const DirectoryEntry& entry) {
    return std::pair(entry.status.st_mtim.tv_sec, entry.status.st_mtim.tv_nsec);
  });
  size_t file_count = 0;
  off_t total_bytes = 0;
  for (const DirectoryEntry& entry : entries) {
    if (!S_ISREG(entry.status.st_mode)) continue;
    total_bytes += entry.status.st_size;
    if (++file_count >= kMaxCacheFiles || total_bytes > kMaxCacheBytes)
      std::ignore = state.RemovePath(directory / entry.name);
  }
  return state.StageFile(directory / name);
}

Result<> RemoveCacheFilesBefore(const Workspace& workspace, int64_t cutoff_millis) {
  const ConfinedDirectory state = TRY(OpenStateDirectory(workspace));
  const fs::path directory = kCacheDirectory;
  for (const DirectoryEntry& entry :
       state.ListEntries(directory).value_or(std::vector<DirectoryEntry>())) {
    if (entry.status.st_mtime * 1000 < cutoff_millis) TRY(state.RemovePath(directory / entry.name));
  }
  return {};
}

}  // namespace penstock

#include "engine/worker/readers/file_glob.h"

#include <fnmatch.h>

#include <set>

#include "base/files.h"
#include "base/text.h"

namespace penstock::engine {
namespace {

bool HasWildcard(std::string_view segment) {
  return segment.find_first_of("*?[") != std::string_view::npos;
}

// Adds to `matches` the files below `path` that match `segments`. Skips unreadable directories.
void CollectMatches(const fs::path& path, std::span<const std::string> segments,
                    std::set<std::string>& matches) {
  std::error_code error;
  if (segments.empty()) {
    if (fs::is_regular_file(path, error)) matches.insert(path);
    return;
  }
  const std::string& segment = segments.front();
  const auto remaining_segments = segments.subspan(1);
  if (!HasWildcard(segment)) return CollectMatches(path / segment, remaining_segments, matches);

  const fs::path directory = path.empty() ? "." : path;
  const bool is_recursive = segment == "**";
  if (is_recursive) CollectMatches(directory, remaining_segments, matches);
  for (fs::directory_iterator entry(directory, error), end; entry != end; entry.increment(error)) {
    if (is_recursive) {
      if (entry->is_symlink(error) || !entry->is_directory(error)) continue;
      CollectMatches(entry->path(), segments, matches);
    } else if (fnmatch(segment.c_str(), entry->path().filename().c_str(), 0) == 0) {
      // The directory entry caches the file type, which saves one stat call per file.
      if (!remaining_segments.empty()) {
        CollectMatches(entry->path(), remaining_segments, matches);
      } else if (entry->is_regular_file(error)) {
        matches.insert(entry->path());
      }
    }
  }
}

}  // namespace

std::vector<std::string> ExpandGlob(const std::string& pattern) {
  if (!HasWildcard(pattern)) return {};
  std::vector<std::string> segments = SplitString(pattern, '/');
  // Collapse consecutive `**` segments, which match no more files and would multiply the work.
  const auto duplicates = std::ranges::unique(
      segments, [](const auto& a, const auto& b) { return a == "**" && b == "**"; });
  segments.erase(duplicates.begin(), duplicates.end());
  if (segments.back() == "**") segments.emplace_back("*");
  std::set<std::string> matches;
  CollectMatches(pattern.starts_with('/') ? "/" : "", segments, matches);
  return {matches.begin(), matches.end()};
}

}  // namespace penstock::engine

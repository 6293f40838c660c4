#include "services/lineage/file_stamp.h"

#include <fnmatch.h>

#include "base/format.h"
#include "base/text.h"
#include "crypto/digest.h"

namespace penstock {
namespace {

// Bounds patterns such as **/**/**, whose cost is polynomial in the number of directories.
constexpr size_t kMaxVisits = 1'000'000;

struct GlobWalker {
  const ConfinedDirectory& directory;
  std::vector<fs::path> pattern;
  std::string listing;
  size_t visit_count = 0;

  void VisitPath(const fs::path& path, size_t segment_index) {
    if (++visit_count > kMaxVisits) return;
    if (segment_index == pattern.size()) {
      const auto status = directory.GetStatus(path);
      if (!status || !S_ISREG(status->st_mode)) return;
      listing += Format("{} {} {}.{}\n", path.string(), status->st_size, status->st_mtim.tv_sec,
                        status->st_mtim.tv_nsec);
      return;
    }
    const fs::path& segment = pattern[segment_index];
    if (segment.native().find_first_of("*?[") == std::string::npos)
      return VisitPath(path / segment, segment_index + 1);
    if (segment == "**") VisitPath(path, segment_index + 1);
    for (const DirectoryEntry& entry :
         directory.ListEntries(path).value_or(std::vector<DirectoryEntry>())) {
      if (segment == "**" && S_ISDIR(entry.status.st_mode)) {
        VisitPath(path / entry.name, segment_index);
      } else if (segment == "**" ? segment_index + 1 == pattern.size()
                                 : segment == entry.name ||
                                       fnmatch(segment.c_str(), entry.name.c_str(), 0) == 0) {
        VisitPath(path / entry.name, segment_index + 1);
      }
    }
  }
};

}  // namespace

std::string ComputeFileStamp(const ConfinedDirectory& directory, const fs::path& pattern) {
  GlobWalker walker{.directory = directory, .pattern = {pattern.begin(), pattern.end()}};
  walker.VisitPath("", 0);
  return walker.listing.empty() ? "" : EncodeHex(ComputeSha256(walker.listing)).substr(0, 16);
}

}  // namespace penstock

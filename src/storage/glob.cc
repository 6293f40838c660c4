#include "storage/glob.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/format.h"
#include "base/text.h"
#include "columnar/file_name.h"
#include "storage/paths.h"

namespace penstock {
namespace {

std::unexpected<Error> MakeGlobLimitError(std::string_view description, size_t limit) {
  return MakeError(code::kLimitExceeded, Format("The pattern {} {}.", description, limit),
                   {"Narrow the pattern, for example with a longer directory prefix."});
}

// Lists each directory once, tracking the indexes of the pattern segments that its entries may
// match.
class GlobWalker {
 public:
  GlobWalker(StorageSession& session, std::vector<std::string> segments, const Context& context)
      : session_(session), segments_(std::move(segments)), context_(context) {}

  Result<> VisitDirectory(const std::string& directory, std::set<size_t> segment_indexes,
                          int depth) {
    if (depth > kMaxGlobDepth)
      return MakeGlobLimitError("exceeds the directory depth limit of", kMaxGlobDepth);
    // "**" also matches zero directories. The loop visits the indexes that it inserts.
    for (const size_t segment_index : segment_indexes) {
      if (segments_[segment_index] == "**") segment_indexes.insert(segment_index + 1);
    }
    std::map<std::string, std::set<size_t>> subdirectories;
    const auto match_entry = [&](const RemoteEntry& entry) {
      const std::string name = UnescapeFileName(entry.name);
      for (const size_t segment_index : segment_indexes) {
        const std::string& segment = segments_[segment_index];
        if (segment != name &&
            fnmatch(segment.c_str(), name.c_str(), FNM_PERIOD | FNM_NOESCAPE) != 0) {
          continue;
        }
        // As in a shell, "**" skips symbolic links: `latest -> 2031` would duplicate every row.
        if (entry.is_link && segment == "**") continue;
        const bool is_last = segment_index + 1 == segments_.size();
        if (entry.is_directory && !is_last)
          subdirectories[entry.path].insert(segment_index + (segment != "**"));
        if (!entry.is_directory && is_last) matches_.push_back(entry);
      }
      return ++entry_count_ <= kMaxGlobEntries && matches_.size() <= kMaxGlobFiles;
    };
    TRY(session_.ListDirectory(directory, match_entry, context_));
    if (entry_count_ > kMaxGlobEntries)
      return MakeGlobLimitError("exceeds the listed entry limit of", kMaxGlobEntries);
    if (matches_.size() > kMaxGlobFiles)
      return MakeGlobLimitError("exceeds the matched file limit of", kMaxGlobFiles);
    for (auto& [path, next_indexes] : subdirectories)
      TRY(VisitDirectory(path, std::move(next_indexes), depth + 1));
    return {};
  }

  std::vector<RemoteEntry>& matches() { return matches_; }

 private:
  StorageSession& session_;
  std::vector<std::string> segments_;
  const Context& context_;
  std::vector<RemoteEntry> matches_;
  size_t entry_count_ = 0;
};

}  // namespace

Result<std::vector<RemoteEntry>> FindRemoteFiles(StorageSession& session,
                                                 const std::string& pattern,
                                                 const Context& context) {
  TRY(ValidateRemotePath(pattern));
  const size_t wildcard_offset = pattern.find_first_of("*?[");
  auto exact_match = session.Stat(pattern, context);
  if (exact_match && exact_match->is_directory) {
    return MakeError(
        code::kInvalidInput, Format("{} is a directory.", pattern),
        {Format("Select its files with a pattern, such as {}", JoinRemotePath(pattern, "*.csv"))});
  }
  if (exact_match) return std::vector{std::move(*exact_match)};
  // Some servers reject a name that contains a wildcard. Any other error recurs in the listing.
  if (wildcard_offset == std::string::npos) return std::unexpected(std::move(exact_match).error());

  const size_t prefix_length = pattern.rfind('/', wildcard_offset) + 1;
  std::vector<std::string> segments =
      SplitString(UnescapeFileName(pattern.substr(prefix_length)), '/');
  if (segments.back() == "**") segments.emplace_back("*");
  GlobWalker walker(session, std::move(segments), context);
  TRY(walker.VisitDirectory(pattern.substr(0, prefix_length), {0}, 0));
  if (walker.matches().empty()) {
    return MakeError(code::kFileNotFound, Format("No file matches {}.", pattern),
                     {"List the directory with `connection browse`."});
  }
  std::ranges::sort(walker.matches(), {}, &RemoteEntry::path);
  return std::move(walker.matches());
}

}  // namespace penstock

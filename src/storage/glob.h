#pragma once

#include <string>
#include <vector>

#include "connector_api/storage.h"

namespace penstock {

inline constexpr size_t kMaxGlobFiles = 10'000;
inline constexpr size_t kMaxGlobEntries = 1'000'000;  // Counts non-matching entries too.
inline constexpr int kMaxGlobDepth = 32;

// Returns the file whose path is exactly `pattern`, or otherwise the files that match it as a glob
// with *, ?, [a-z] and ** (any directory depth), sorted by path. Fails with `file_not_found` if no
// file matches.
Result<std::vector<RemoteEntry>> FindRemoteFiles(StorageSession& session,
                                                 const std::string& pattern,
                                                 const Context& context);

}  // namespace penstock

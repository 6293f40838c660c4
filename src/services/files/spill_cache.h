#pragma once

#include <string>
#include <string_view>

#include "base/confined_directory.h"
#include "catalog/workspaces.h"

// Limits the size of responses to a model. The overflow goes to a cache file that it can read.
namespace penstock {

// Some MCP hosts move a result over 8 KB to a file, and all truncate one not far over
// `kMaxReplyBytes`.
inline constexpr size_t kDefaultReplyBytes = 7000;
inline constexpr size_t kMaxReplyBytes = 29'000;

// Returns the path of the cache file `name`, relative to the workspace root.
fs::path GetCachePath(std::string_view name);

// Stages the file at `GetCachePath(name)`, after evicting the oldest files over the cache limits.
Result<StagedFile> StageCacheFile(const Workspace& workspace, std::string_view name);

Result<> RemoveCacheFilesBefore(const Workspace& workspace, int64_t cutoff_millis);

}  // namespace penstock

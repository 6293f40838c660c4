#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

// Remote path validation and manipulation, shared by all storage connectors.
namespace penstock {

namespace code {
inline constexpr std::string_view kPathOutsideConnection = "path_outside_connection";
}  // namespace code

inline constexpr size_t kMaxRemotePathBytes = 4096;

// Rejects a `path` whose ".." segments would escape the root on a server that resolves them.
Result<> ValidateRemotePath(std::string_view path);
std::unexpected<Error> MakePathOutsideConnectionError(std::string_view path);
std::unexpected<Error> MakeRemotePathNotFoundError(std::string_view path);

// Validates `path` and resolves its empty, "." and ".." segments, for stores with real directories.
// The root is "".
Result<std::string> NormalizeRemotePath(std::string_view path);

std::string JoinRemotePath(std::string_view directory, std::string_view name);
std::string GetLastSegment(std::string_view path);

}  // namespace penstock

#include "storage/paths.h"

#include "base/format.h"
#include "base/text.h"

namespace penstock {

std::unexpected<Error> MakePathOutsideConnectionError(std::string_view path) {
  return MakeError(
      code::kPathOutsideConnection,
      Format("{} resolves outside the connection's root.", EscapeControlCharacters(path)),
      {"Use a path as `connection browse` shows it."});
}

std::unexpected<Error> MakeRemotePathNotFoundError(std::string_view path) {
  return MakeError(code::kFileNotFound,
                   Format("{} does not exist on the connection.", EscapeControlCharacters(path)),
                   {"List the directory with `connection browse`."});
}

Result<> ValidateRemotePath(std::string_view path) {
  if (path.size() > kMaxRemotePathBytes) {
    return MakeError(code::kLimitExceeded, Format("The remote path has {} bytes; the limit is {}.",
                                                  path.size(), kMaxRemotePathBytes));
  }
  if (path.contains('\0'))
    return MakeError(code::kInvalidInput, "The remote path contains a NUL byte.");
  // Azure and Windows servers treat a backslash as a separator; other servers treat it as a
  // literal.
  for (const std::string& path_variant : {std::string(path), ReplaceAll(path, "\\", "/")}) {
    int depth = 0;
    for (const std::string& segment : SplitString(path_variant, '/')) {
      if (segment.empty() || segment == ".") continue;
      depth += segment == ".." ? -1 : 1;
      if (depth < 0) return MakePathOutsideConnectionError(path);
    }
  }
  return {};
}

Result<std::string> NormalizeRemotePath(std::string_view path) {
  TRY(ValidateRemotePath(path));
  std::vector<std::string> segments;
  for (std::string& segment : SplitString(path, '/')) {
    if (segment == "..") {
      segments.pop_back();
    } else if (!segment.empty() && segment != ".") {
      segments.push_back(std::move(segment));
    }
  }
  return JoinStrings(segments, "/");
}

std::string JoinRemotePath(std::string_view directory, std::string_view name) {
  return Format("{}{}{}", directory, directory.empty() || directory.ends_with('/') ? "" : "/",
                name);
}

std::string GetLastSegment(std::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace penstock

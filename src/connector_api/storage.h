#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "connector_api/session.h"

namespace penstock {

struct RemoteEntry {
  std::string name;
  std::string path;  // The path that identifies this entry in later calls.
  bool is_directory = false;
  std::optional<uint64_t> size;
  std::optional<int64_t> modified_millis;
  std::string content_type;
  // Changes whenever the content changes: an ETag, a generation, or the modification time and size.
  std::string version;
  bool is_link = false;  // A symbolic link or a shortcut. Only `ListDirectory` sets it.
};

// Specifies which existing file an upload may overwrite.
struct ReplacePolicy {
  bool any_version = false;
  std::string version;  // Without `any_version`, the one version to replace, or empty.
};

// Paths are separated by "/" and are relative to the connection's configured bucket, prefix or
// directory, which they cannot escape. If no bucket is configured, the first component is the
// bucket. A missing path fails with `file_not_found`.
class StorageSession : public Session {
 public:
  static constexpr Category kCategory = Category::kStorage;

  // Returns the available buckets, or nullopt if paths do not begin with a bucket.
  [[nodiscard]] virtual Result<std::optional<std::vector<std::string>>> ListBuckets(
      const Context& /*task*/) {
    return std::nullopt;
  }

  // Calls `visit` for each direct child of `directory` on every page, until `visit` returns false.
  [[nodiscard]] virtual Result<> ListDirectory(const std::string& directory,
                                               const std::function<bool(RemoteEntry)>& visit,
                                               const Context& context) = 0;

  [[nodiscard]] virtual Result<RemoteEntry> Stat(const std::string& path,
                                                 const Context& context) = 0;

  // Writes `file`, a result of `Stat`, to the empty, seekable `fd`, with retries, and verifies it.
  // If `max_bytes` is set, the download may stop after that many bytes.
  [[nodiscard]] virtual Result<> Download(const RemoteEntry& file, int fd,
                                          std::optional<uint64_t> max_bytes,
                                          const Context& context) = 0;

  // The file appears at `path` only when it is complete. Fails with `already_exists` if
  // `replace_policy` does not allow overwriting the existing file. Appends warnings to `warnings`.
  [[nodiscard]] virtual Result<RemoteEntry> Upload(int fd, uint64_t size, const std::string& path,
                                                   const ReplacePolicy& replace_policy,
                                                   std::vector<std::string>& warnings,
                                                   const Context& context) = 0;
};

}  // namespace penstock

#pragma once

#include "api/schema.h"

namespace penstock::api {

inline constexpr int64_t kDefaultPageEntries = 200;
inline constexpr int64_t kMaxPageEntries = 10'000;
inline constexpr std::chrono::seconds kDefaultTransferTimeout = std::chrono::days(1);
inline constexpr std::chrono::seconds kMaxTransferTimeout = std::chrono::days(7);

inline constexpr std::string_view kStorageConnectionHelp = "A storage connection.";
inline constexpr std::string_view kTransferTimeoutHelp = "The timeout in seconds. Default: 86400.";

struct StorageEntry {
  std::string name;
  std::string type;
  std::string path;
  std::optional<uint64_t> size;
  std::optional<std::string> modified;
  std::string content_type;
};
API_SCHEMA(StorageEntry, FIELD(name), FIELD(type, .choices = "file|folder"), FIELD(path),
           FIELD(size), FIELD(modified), FIELD(content_type, .omit_empty = true));

// Present when the root of a connection lists its buckets.
struct BucketSelection {
  std::string execution_mode = "bucket_selection_required";
  std::vector<std::string> available_buckets;
  std::vector<std::string> next_actions;
};
API_SCHEMA(BucketSelection, FIELD(execution_mode), FIELD(available_buckets), FIELD(next_actions));

struct StorageListing {
  std::string remote_path;
  std::optional<BucketSelection> buckets;
  size_t count = 0;
  std::vector<StorageEntry> data;
  bool truncated = false;
  std::optional<int64_t> total;        // Set on the last page.
  std::optional<int64_t> next_offset;  // Set on every other page.
  std::vector<std::string> next_actions;
};
API_SCHEMA(StorageListing, FIELD(remote_path), FIELD(buckets, .flatten = true), FIELD(count),
           FIELD(data), FIELD(truncated), FIELD(total), FIELD(next_offset),
           FIELD(next_actions, .omit_empty = true));

}  // namespace penstock::api

#pragma once

#include "api/storage/storage.h"
#include "connector_api/storage.h"

namespace penstock {

// The timeout of a request that lists or inspects remote files.
inline constexpr std::chrono::seconds kBrowseTimeout(600);

api::StorageEntry DescribeRemoteEntry(const RemoteEntry& entry, bool is_detailed);

// Fails with `invalid_input` if `path` is a directory.
Result<RemoteEntry> StatRemoteFile(StorageSession& session, const std::string& path,
                                   const Context& context);

struct ListingOptions {
  int64_t offset = 0;
  int64_t limit = api::kDefaultPageEntries;
  bool is_detailed = false;
};

// Returns one page of the directory `path`, of the buckets if `path` is the root of a connection
// that has buckets, or the single entry of `path` if it is a file.
Result<api::StorageListing> ListRemotePage(StorageSession& session, const std::string& path,
                                           const ListingOptions& options, const Context& context);

// Returns at most `max_bytes` from the start of the file `path`, as UTF-8 text or as base64.
Result<api::StorageFileHead> ReadRemoteFileHead(StorageSession& session, const std::string& path,
                                                uint64_t max_bytes, const Context& context);

}  // namespace penstock

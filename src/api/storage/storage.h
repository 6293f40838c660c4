#pragma once

#include "api/operation.h"
#include "api/storage/types.h"

namespace penstock::api {

enum class StorageAction { kList, kMetadata, kRead };

struct StorageRequest {
  StorageAction operation = StorageAction::kList;
  std::string connection_id;
  std::string path;
  // The handler checks both ranges, because `operation` determines whether and which apply.
  int64_t offset = 0;
  std::optional<int64_t> limit;  // Entries for kList, and bytes for kRead.
};
API_SCHEMA(StorageRequest, FIELD(operation, .required = true, .choices = "list|metadata|read"),
           FIELD(connection_id, .help = "Id or name.", .required = true), FIELD(path),
           FIELD(offset, .help = "list: entries to skip."),
           FIELD(limit, .help = "Default 200 entries, or 16384 bytes."));

struct StorageFileHead {
  std::string path;
  std::string encoding;
  std::string content;
  size_t bytes = 0;
  bool truncated = false;
  std::optional<uint64_t> size;
  std::vector<std::string> next_actions;
};
API_SCHEMA(StorageFileHead, FIELD(path), FIELD(encoding, .choices = "utf-8|base64"), FIELD(content),
           FIELD(bytes), FIELD(truncated), FIELD(size), FIELD(next_actions, .omit_empty = true));

// Exactly one of the optional members is set, according to the request's `operation`.
struct StorageResponse {
  std::string connection;
  std::optional<StorageListing> listing;
  std::optional<StorageEntry> metadata;
  std::optional<StorageFileHead> head;
};
API_SCHEMA(StorageResponse, FIELD(connection), FIELD(listing, .flatten = true),
           FIELD(metadata, .flatten = true), FIELD(head, .flatten = true));

inline constexpr Operation<StorageRequest, StorageResponse> kStorage{{
    .name = "storage",
    .tool = {.name = "storage",
             .description = "Read a storage connection: list a directory, or get a file's metadata "
                            "or first bytes.",
             .effect = ToolEffect::kReadsSources,
             .sort_order = 5},
}};

}  // namespace penstock::api

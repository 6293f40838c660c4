#pragma once

#include "api/operation.h"
#include "api/storage/types.h"

namespace penstock::api {

struct BrowseRequest {
  std::string name;
  std::string remote_path;
  bool detailed = false;
  int64_t limit = kDefaultPageEntries;
  int64_t offset = 0;
};
API_SCHEMA(BrowseRequest,
           FIELD(name, .option = "NAME", .help = kStorageConnectionHelp, .required = true),
           FIELD(remote_path, .option = "--remote-path P",
                 .help = "The remote directory. Default: the root.", .is_audit_detail = true),
           FIELD(detailed, .option = "--detailed",
                 .help = "Add size, modification time and content type."),
           FIELD(limit, .option = "--limit N",
                 .help = "Entries to show: 200 by default, 10,000 at most.", .min = 1,
                 .max = kMaxPageEntries),
           FIELD(offset, .option = "--offset N", .help = kOffsetHelp, .min = 0, .max = INT32_MAX));

struct BrowseResponse {
  std::string connection;
  StorageListing listing;
};
API_SCHEMA(BrowseResponse, FIELD(connection), FIELD(listing, .flatten = true));

inline constexpr Operation<BrowseRequest, BrowseResponse> kBrowse{{
    .name = "browse",
    .command = {.summary = "List a directory of a storage connection, or its buckets.",
                .examples = {"connection browse lake",
                             "connection browse lake --remote-path reports --detailed"}},
}};

}  // namespace penstock::api

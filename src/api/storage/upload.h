#pragma once

#include "api/operation.h"
#include "api/storage/types.h"

namespace penstock::api {

struct UploadRequest {
  std::string name;
  std::string local_path;
  std::string remote_path;
  bool overwrite = false;
  Duration timeout = kDefaultTransferTimeout;
};
API_SCHEMA(UploadRequest,
           FIELD(name, .option = "NAME", .help = kStorageConnectionHelp, .required = true),
           FIELD(local_path, .option = "--local-path L", .help = "The file to upload.",
                 .required = true),
           FIELD(remote_path, .option = "--remote-path P",
                 .help = "A file, or a directory ending in /. Default: the root."),
           FIELD(overwrite, .option = "--overwrite", .help = "Replace any existing remote file."),
           FIELD(timeout, .option = "--timeout S", .help = kTransferTimeoutHelp,
                 .max = kMaxTransferTimeout.count()));

struct UploadResponse {
  std::string connection;
  std::string source;
  std::string path;
  uint64_t bytes = 0;
  std::vector<std::string> warnings;
};
API_SCHEMA(UploadResponse, FIELD(connection), FIELD(source), FIELD(path), FIELD(bytes),
           FIELD(warnings));

inline constexpr Operation<UploadRequest, UploadResponse> kUpload{{
    .name = "upload",
    .command =
        {.summary = "Upload a workspace file to a storage connection.",
         .description =
             "It replaces a remote file that this workspace uploaded or downloaded and that "
             "has not changed since. Any other existing file needs --overwrite.",
         .examples =
             {"connection upload lake --local-path artifacts/out.csv --remote-path results/"}},
}};

}  // namespace penstock::api

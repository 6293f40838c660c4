#pragma once

#include "api/operation.h"
#include "api/storage/types.h"

namespace penstock::api {

struct DownloadRequest {
  std::string name;
  std::string remote_path;
  std::string local_path;
  Duration timeout = kDefaultTransferTimeout;
};
API_SCHEMA(DownloadRequest,
           FIELD(name, .option = "NAME", .help = kStorageConnectionHelp, .required = true),
           FIELD(remote_path, .option = "--remote-path P", .help = "The file to download.",
                 .required = true, .is_audit_detail = true),
           FIELD(local_path, .option = "--local-path L",
                 .help = "A file or a directory. Default: data/downloads/NAME/."),
           FIELD(timeout, .option = "--timeout S", .help = kTransferTimeoutHelp,
                 .max = kMaxTransferTimeout.count()));

struct DownloadResponse {
  std::string connection;
  std::string source_file;
  std::string destination;
  uint64_t bytes = 0;
};
API_SCHEMA(DownloadResponse, FIELD(connection), FIELD(source_file), FIELD(destination),
           FIELD(bytes));

inline constexpr Operation<DownloadRequest, DownloadResponse> kDownload{{
    .name = "download",
    .command = {.summary = "Download a remote file into the workspace.",
                .description =
                    "The file is verified, and appears under its name only when complete.",
                .examples = {"connection download lake --remote-path reports/q1.xlsx"}},
}};

}  // namespace penstock::api
